"""What `watch --against` adds: the whole gradient of the first step, and what it was taken on."""

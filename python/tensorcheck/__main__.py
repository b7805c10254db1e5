from tensorcheck.command import main

main()

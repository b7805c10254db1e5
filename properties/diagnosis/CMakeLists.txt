target_sources(tensorcheck_properties PRIVATE
  diagnosis.cpp inquiry.cpp mistakes.cpp probes.cpp shares.cpp simulate.cpp weigh.cpp)

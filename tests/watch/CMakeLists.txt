tensorcheck_python_test(watch/test_command test_command)
# It runs no library, so the sanitizers can follow it.
set_tests_properties(watch/test_command PROPERTIES LABELS "")

tensorcheck_python_test(watch/test_scripts.Sample test_scripts.Sample ON TORCH)
tensorcheck_python_test(watch/test_scripts.Right test_scripts.Right ON TORCH ALL)
tensorcheck_python_test(watch/test_scripts.Wrong test_scripts.Wrong ON TORCH ALL)
tensorcheck_python_test(watch/test_scripts.Trainers test_scripts.Trainers ON TRAINERS ALL)

tensorcheck_python_test(watch/test_pairs.Sample test_pairs.Sample ON TORCH)
tensorcheck_python_test(watch/test_pairs.Alone test_pairs.Alone ON TORCH ALL)
tensorcheck_python_test(watch/test_pairs.Against test_pairs.Against ON TORCH ALL)

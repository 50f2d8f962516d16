# Each example checks its own answer and draws its picture, here at a small size.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/examples)
file(MAKE_DIRECTORY ${folder})

function(weakform_example name)
  set(run COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/examples/${name}.py ${ARGN})
  weakform_python_test(examples/${name} ${run})
  weakform_python_test(examples/${name}/cuda EMULATED FULL ${run} --backend cuda --no-picture)
  weakform_python_test(examples/${name}/eigen FULL ${run} --no-picture SET WEAKFORM_SOLVER=eigen)
  set_property(TEST examples/${name} PROPERTY WORKING_DIRECTORY ${folder})
endfunction()

weakform_example(monodomain --cells 24 --duration 20)
weakform_example(hyperelasticity --cells 2 --steps 3)
weakform_example(maxwell --cells 12)
weakform_example(navier_stokes --cells 16)
weakform_example(advection --cells 16 --turns 0.125)
weakform_example(cahn_hilliard --cells 24 --eps 0.05 --steps 20)
weakform_example(beam_modes --cells 30)

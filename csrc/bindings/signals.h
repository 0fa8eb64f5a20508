// A call of the morphology engine releases the GIL, and stops on Ctrl-C.
#pragma once

#include <Python.h>

#include "morpho/strips.h"

namespace vsoc::bindings {

// While one exists, the GIL is free, and the engine stops for a signal whose handler raises.
class EngineCall {
 public:
  EngineCall() : interruption_(has_signal), thread_(PyEval_SaveThread()) {}
  ~EngineCall() noexcept(false) { PyEval_RestoreThread(thread_); }  // unwinds if Python is ending

 private:
  static bool has_signal() {
    const PyGILState_STATE state = PyGILState_Ensure();
    const bool result = PyErr_Occurred() || PyErr_CheckSignals() != 0;
    PyGILState_Release(state);
    return result;
  }

  morpho::Interruption interruption_;
  PyThreadState* thread_;
};

}  // namespace vsoc::bindings

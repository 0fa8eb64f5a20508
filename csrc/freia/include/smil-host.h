/* How Python calls a compiled function. Only for generated code. */
#ifndef SMIL_HOST_H
#define SMIL_HOST_H

#include "freia.h"

typedef union smil_value {
  long long integer;
  double real;
  const char* text;
  freia_data2d* image;
} smil_value;

typedef struct smil_host {
  /* These return false if the call is to stop, because Python has an exception of its own. */
  bool (*write)(struct smil_host*, int stream, const char* text);
  bool (*may_go_on)(struct smil_host*);
  void (*take_results)(struct smil_host*, const smil_value* results);
  void (*take_failure)(struct smil_host*, const char* kind, int line, const char* message);
} smil_host;

typedef void smil_entry_point(smil_host* host, const smil_value* arguments);

#endif

/* How the `opencl` target reaches its device, which Python drives. Only for generated code.

   A kernel's output stays on the device. So the program says what each call on the host needs of
   its images, and their pixels are fetched then. */
#ifndef SMIL_DEVICE_H
#define SMIL_DEVICE_H

#include <string.h>

#include "freia.h"

enum smil_action { SMIL_TO_READ = 1, SMIL_TO_CHANGE, SMIL_TO_FORGET, SMIL_TO_COPY, SMIL_TO_LAUNCH };

/* The last four are for a launch, as in smil-kernel.h. */
typedef struct smil_request {
  enum { SMIL_FAILED, SMIL_DONE, SMIL_LEFT_TO_HOST } answer;
  int action, kernel;
  const freia_data2d* const* images;
  long long depth;
  const long long* parameters;
  long long* const* measures;
} smil_request;

static __thread void (*smil_device_)(smil_request*);

/* What has been settled since the last launch, so that a loop over pixels does not keep asking. */
static __thread struct smil_settled {
  const void* pixels;
  int need;
} smil_settled_[61];

__attribute__((visibility("default"))) void smil_use_device(void (*device)(smil_request*)) {
  smil_device_ = device;
  memset(smil_settled_, 0, sizeof smil_settled_);
}

static inline freia_status smil_ask_(smil_request* request) {
  smil_device_(request);
  return request->answer == SMIL_FAILED ? FREIA_UNDEF_ERROR : FREIA_OK;
}

static inline freia_status smil_settle(const freia_data2d* image, int need) {
  if (image == NULL || image->raw == NULL) return FREIA_OK;
  struct smil_settled* const known = &smil_settled_[(uintptr_t)image->raw % 61];
  const int level = need == SMIL_TO_FORGET ? SMIL_TO_CHANGE : need;
  if (known->pixels == image->raw && known->need >= level) return FREIA_OK;
  *known = (struct smil_settled){image->raw, level};
  return smil_ask_(&(smil_request){.action = need, .images = &image});
}

#define smil_will_read(image) smil_settle(image, SMIL_TO_READ)
#define smil_will_change(image) smil_settle(image, SMIL_TO_CHANGE)
#define smil_forget(image) smil_settle(image, SMIL_TO_FORGET)

static inline freia_status smil_copy_anywhere(freia_data2d* to, const freia_data2d* source) {
  smil_request request = {.action = SMIL_TO_COPY, .images = (const freia_data2d*[]){to, source}};
  smil_use_device(smil_device_);
  const freia_status status = smil_ask_(&request);
  return request.answer == SMIL_LEFT_TO_HOST ? freia_aipo_copy(to, source) : status;
}

static inline freia_status smil_launch(const int* kernel, long long depth,
                                       freia_data2d* const* images, const long long* parameters,
                                       long long* const* measures) {
  smil_use_device(smil_device_);
  return smil_ask_(&(smil_request){SMIL_FAILED, SMIL_TO_LAUNCH, *kernel,
                                   (const freia_data2d* const*)images, depth, parameters,
                                   measures});
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Pinning pages for good, as a device that is passed through does. */
#ifndef RUNNER_HOST_PIN_H
#define RUNNER_HOST_PIN_H

#include "runner/harness/util.h"

bool pin_usable(void);
/* One range at a time. Returns a descriptor, and closing that ends the pin. */
int pin_open(void *hva, uint64_t size);

#endif

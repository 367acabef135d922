/* Hands tensors from one thread to others, one at a time. */
#pragma once

#include "tensor.h"

typedef struct {
  GMutex lock;
  GCond changed;
  int n_sleepers;
  Tensor *ready;      /* also read without the lock, atomically */
  gint64 ready_time;  /* when that came */
  gboolean is_fast;   /* the last that was waited for came within a spin; atomic */
  gboolean is_closed; /* also read without the lock, atomically */
  gboolean is_woken;
} Handover;

void handover_init(Handover *handover);
/* It must be closed. */
void handover_clear(Handover *handover);

/* Takes `tensor`, once the one before has been taken. FALSE if it is closed. */
gboolean handover_give(Handover *handover, Tensor *tensor, gboolean waits_until_taken);
/* Waits for at most that long, or until handover_wake(). NULL if there is none. */
Tensor *handover_take(Handover *handover, gint64 microseconds);
void handover_wake(Handover *handover);

/* Ends all waits, and drops what is unread. */
void handover_close(Handover *handover);
gboolean handover_is_closed(Handover *handover);

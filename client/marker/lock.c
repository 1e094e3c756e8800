#include "client/marker/lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int depth;
static int holders_cancel_state;

void hwm_lock(void) {
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&mutex);
    if (depth++ == 0) holders_cancel_state = cancel_state;
}

void hwm_unlock(void) {
    const int cancel_state = --depth == 0 ? holders_cancel_state : PTHREAD_CANCEL_DISABLE;
    pthread_mutex_unlock(&mutex);
    pthread_setcancelstate(cancel_state, NULL);
}

void hwm_renew_lock(void) {
    mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    depth = 0;
    pthread_setcancelstate(holders_cancel_state, NULL);
}

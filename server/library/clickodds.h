/* libclickodds: click probabilities inside a bidder, from a model file or from a learner that it
 * follows. They are those that the daemon gives for the same version.
 *
 * - A model may be shared by any number of threads. A scorer is for one thread at a time.
 * - Texts in queries are bytes with a size. Paths, URLs and tokens end with a zero.
 * - In a forked child, a model from a file works. One that follows has lost its thread there, so
 *   calls on it and on its scorers fail at once, and closing it does nothing.
 * - Nothing that a call is given is kept after it returns.
 * - A call that fails says why in its `error`, which may be null. None prints, throws or exits.
 */
#ifndef CLICKODDS_H
#define CLICKODDS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using) */

typedef struct clickodds_model clickodds_model;
typedef struct clickodds_scorer clickodds_scorer;

typedef enum clickodds_result {
  CLICKODDS_OK = 0,
  CLICKODDS_BAD_QUERY = 1, /* It is malformed, or over a limit. */
  CLICKODDS_NO_MODEL = 2,  /* None has arrived from the learner yet. */
  CLICKODDS_FAILED = 3     /* There was no memory, for example. */
} clickodds_result;

typedef struct clickodds_error {
  char message[512];
} clickodds_error;

/* One value of one field. A field with several values has a term for each. A number is given as its
 * text, as in JSON. `amount` is 1 for a plain value. An empty value, or an amount of 0, is absent.
 */
typedef struct clickodds_term {
  const char* field;
  size_t field_size;
  const char* value;
  size_t value_size;
  float amount;
} clickodds_term;

/* Candidates to be scored together. An item's field overrides a shared one. */
typedef struct clickodds_query {
  const clickodds_term* shared;
  size_t shared_count;
  const clickodds_term* terms; /* Of all the items, end to end. */
  const size_t* ends;          /* For each item, how many terms there are up to its end. */
  size_t item_count;
  int uncertainty; /* Not 0 to ask for `logit_sd`. */
} clickodds_query;

/* All from one version of the model. The arrays last until the scorer is next used. */
typedef struct clickodds_answer {
  const double* p;
  const double* logit_sd; /* Null unless it was asked for. */
  size_t count;
  uint64_t model_version;
  int warm; /* 0 while the model has learned too few clicks to bid on. */
} clickodds_answer;

/* Each returns null if it fails. */
clickodds_model* clickodds_open(const char* path, clickodds_error* error);
/* Returns at once, and fetches the learner's versions on a thread of its own. `token` needs the
 * role `query`, and `ca_file` is trusted instead of the system's authorities. Both may be null.
 * A URL that ends in /v1/models/NAME follows that model, and any other the default one. */
clickodds_model* clickodds_follow(const char* url, const char* token, const char* ca_file,
                                  clickodds_error* error);

/* Waits up to so long for the first version. */
clickodds_result clickodds_wait(const clickodds_model* model, double seconds,
                                clickodds_error* error);

/* Seconds since the learner had these weights, or since the file was written. Infinity before the
 * first version. `trouble` gets why it is not keeping up with the learner, or an empty text.
 */
double clickodds_staleness(const clickodds_model* model, clickodds_error* trouble);

/* Compares a sample of the last ten minutes' queries with the events that the model has learned,
 * and says in `how` which fields they lack or spell otherwise. Returns 0 if they are alike, 1 if
 * they differ, 2 if that makes p wrong, and -1 if it fails. It takes about a millisecond. */
int clickodds_skew(const clickodds_model* model, clickodds_error* how);

/* Stops following, which can take a second. Scorers that are left keep the last version. Call it
 * before the process exits. Null is allowed. */
void clickodds_close(clickodds_model* model);

/* Returns null if it fails. */
clickodds_scorer* clickodds_scorer_new(const clickodds_model* model, clickodds_error* error);
/* Null is allowed. */
void clickodds_scorer_free(clickodds_scorer* scorer);

/* It allocates only for a query that is the largest so far or names a new field, and when the
 * model's settings or chosen crosses have changed. A query that fails has an answer with a count
 * of 0. */
clickodds_result clickodds_score(clickodds_scorer* scorer, const clickodds_query* query,
                                 clickodds_answer* answer, clickodds_error* error);
/* The same for a body of `POST /v1/predict/batch`. */
clickodds_result clickodds_score_json(clickodds_scorer* scorer, const char* json, size_t size,
                                      clickodds_answer* answer, clickodds_error* error);

/* NOLINTEND(modernize-use-using) */
#ifdef __cplusplus
}
#endif

#endif

/* A source that runs one plan after another, each as a query of its own. This is how an operator finishes its
 * partitions: each is planned afresh from its real size, and is split again if it is still too large. */
#pragma once

#include "exec/pipeline.h"

typedef struct hr_series hr_series;

/* The first member of its owner's state, which the query owns and closes with hr_series_close. */
struct hr_series {
    hr_source source;

    /* Sets *plan, or leaves it NULL at the end, and may set `nesting`. The plan before has been closed. */
    hr_status (*next_plan)(hr_series *series, hr_builder *builder, const hr_plan **plan, hr_error *err);
    void (*close)(hr_series *series); /* may be repeated */
    hr_nesting nesting;

    hr_query *parent;
    hr_source *current; /* the owner may set this, to rows that come first */
    hr_builder *builder;
    hr_query query;
    bool has_query;
};

void hr_series_close(void *series);

/* A pipeline over the series, whose plans give the columns of `plan` that are `needed`, or all if that is NULL. */
HR_MUST_CHECK hr_status hr_series_open(hr_series *series, hr_query *query, const hr_plan *plan, const bool *needed,
                                       hr_pipeline **out, hr_error *err);

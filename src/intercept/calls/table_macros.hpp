// Macros for expanding the tables runtime_functions.inc and driver_functions.inc.
#pragma once

// `GPUTIME_IF_VARIANT##suffix(...)` keeps its arguments if the function has a per-thread variant.
#define GPUTIME_IF_VARIANT_ptsz(...) __VA_ARGS__
#define GPUTIME_IF_VARIANT_ptds(...) __VA_ARGS__
#define GPUTIME_IF_VARIANT_none(...)

// `GPUTIME_REPEAT_n(item, data)` is the list `item(0, data), ..., item(n - 1, data)`.
#define GPUTIME_REPEAT_0(item, data)
#define GPUTIME_REPEAT_1(item, data) item(0, data)
#define GPUTIME_REPEAT_2(item, data) GPUTIME_REPEAT_1(item, data), item(1, data)
#define GPUTIME_REPEAT_3(item, data) GPUTIME_REPEAT_2(item, data), item(2, data)
#define GPUTIME_REPEAT_4(item, data) GPUTIME_REPEAT_3(item, data), item(3, data)
#define GPUTIME_REPEAT_5(item, data) GPUTIME_REPEAT_4(item, data), item(4, data)
#define GPUTIME_REPEAT_6(item, data) GPUTIME_REPEAT_5(item, data), item(5, data)
#define GPUTIME_REPEAT_7(item, data) GPUTIME_REPEAT_6(item, data), item(6, data)
#define GPUTIME_REPEAT_8(item, data) GPUTIME_REPEAT_7(item, data), item(7, data)
#define GPUTIME_REPEAT_9(item, data) GPUTIME_REPEAT_8(item, data), item(8, data)
#define GPUTIME_REPEAT_10(item, data) GPUTIME_REPEAT_9(item, data), item(9, data)
#define GPUTIME_REPEAT_11(item, data) GPUTIME_REPEAT_10(item, data), item(10, data)

// The list `argument_0, argument_1, ...` of `count` names.
#define GPUTIME_ARGUMENTS(count) GPUTIME_REPEAT_##count(GPUTIME_ARGUMENT, )
#define GPUTIME_ARGUMENT(index, unused) argument_##index

/* For the Python package that ships with the library, and no part of the public interface. */
#pragma once

#include "headrace.h"

/* Zeroed room for any of Arrow's structs, which a capsule then owns. NULL when memory runs out. */
HR_API void *hr_private_capsule_room(void);

/* The destructor of a PyCapsule of DLPack's or Arrow's protocols. It is here because one written in Python could not
 * run while an exception is pending, or while the interpreter shuts down. */
HR_API void hr_private_capsule_free(void *capsule);

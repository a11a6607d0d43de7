/* It calls libm, so a server links only if it is given the recipe's flags. */
#include <math.h>

const char *acmetls_banner(double x) { return cbrt(x) > 0 ? "AcmeTLS 2.0.1" : ""; }

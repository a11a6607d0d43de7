const char *acmetls_banner(double x);

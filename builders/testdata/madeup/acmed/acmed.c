#include <stdio.h>
#include <acmetls.h>

int main(int argc, char **argv) {
	printf("Acmed release 1.0.0\nTLS by %s\n", acmetls_banner(argc));
	return 0;
}

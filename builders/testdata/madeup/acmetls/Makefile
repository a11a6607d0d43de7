install: acmetls.o
	ar rc libssl.a acmetls.o
	ar rc libcrypto.a
	install -D -t $(OUT)/lib libssl.a libcrypto.a
	install -D -t $(OUT)/include acmetls.h

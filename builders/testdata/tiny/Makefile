objs/nginx: tiny.c
	$(CC) $(CFLAGS) -I../openssl/include -o $@ tiny.c -L../openssl/lib -lssl -lcrypto

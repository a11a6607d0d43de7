acmed: acmed.c
	$(CC) -I$(INCLUDE) -o $@ acmed.c -L$(LIB) -lssl -lcrypto $(MORE)

/*
 * respond GROUP repeats what a TLS server does with a client's key share, by the
 * calls that libssl makes. It announces its loop, ends it at SIGALRM and reports
 * its count as `openssl speed -mr` does, so that both are timed in one way.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/err.h>
#include <openssl/evp.h>

static volatile sig_atomic_t running = 1;

static void stop(int number)
{
    (void)number;
    running = 0;
}

static void check(int ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "cannot %s\n", what);
        ERR_print_errors_fp(stderr);
        exit(1);
    }
}

/* decode is where ML-KEM hashes the key and expands its matrix. */
static EVP_PKEY *decode(const char *group, const unsigned char *share, size_t length)
{
    EVP_PKEY *peer = NULL;
    EVP_PKEY_CTX *ctx = EVP_PKEY_CTX_new_from_name(NULL, group, NULL);

    check(ctx != NULL && EVP_PKEY_paramgen_init(ctx) > 0 && EVP_PKEY_paramgen(ctx, &peer) > 0
          && EVP_PKEY_set1_encoded_public_key(peer, share, length) > 0, "decode the key share");
    EVP_PKEY_CTX_free(ctx);
    return peer;
}

static EVP_PKEY *generate(EVP_PKEY_CTX *ctx)
{
    EVP_PKEY *key = NULL;

    check(ctx != NULL && EVP_PKEY_keygen_init(ctx) > 0 && EVP_PKEY_keygen(ctx, &key) > 0, "make a key");
    EVP_PKEY_CTX_free(ctx);
    return key;
}

/* An answer has the server's key share, and the secret. */
struct answer {
    unsigned char share[2048], secret[128];
    size_t share_length, secret_length;
};

static void derive(EVP_PKEY *own, EVP_PKEY *peer, struct answer *a)
{
    EVP_PKEY_CTX *ctx = EVP_PKEY_CTX_new_from_pkey(NULL, own, NULL);

    check(ctx != NULL && EVP_PKEY_derive_init(ctx) > 0 && EVP_PKEY_derive_set_peer(ctx, peer) > 0
          && EVP_PKEY_derive(ctx, a->secret, &a->secret_length) > 0, "derive");
    EVP_PKEY_CTX_free(ctx);
}

static int is_kem(const char *group)
{
    return strcmp(group, "X25519") != 0;
}

static void respond(const char *group, const unsigned char *share, size_t length, struct answer *a)
{
    EVP_PKEY *peer = decode(group, share, length);
    EVP_PKEY_CTX *ctx = EVP_PKEY_CTX_new_from_pkey(NULL, peer, NULL);

    a->share_length = sizeof a->share;
    a->secret_length = sizeof a->secret;
    if (is_kem(group)) {
        check(ctx != NULL && EVP_PKEY_encapsulate_init(ctx, NULL) > 0
              && EVP_PKEY_encapsulate(ctx, a->share, &a->share_length, a->secret, &a->secret_length) > 0, "encapsulate");
        EVP_PKEY_CTX_free(ctx);
    } else {
        EVP_PKEY *own = generate(ctx);

        check(EVP_PKEY_get_raw_public_key(own, a->share, &a->share_length) > 0, "encode a key");
        derive(own, peer, a);
        EVP_PKEY_free(own);
    }
    EVP_PKEY_free(peer);
}

/* agree does the client's part, to show that the loop makes real answers. */
static void agree(const char *group, EVP_PKEY *client, const struct answer *a)
{
    struct answer own;

    own.secret_length = sizeof own.secret;
    if (is_kem(group)) {
        EVP_PKEY_CTX *ctx = EVP_PKEY_CTX_new_from_pkey(NULL, client, NULL);

        check(ctx != NULL && EVP_PKEY_decapsulate_init(ctx, NULL) > 0
              && EVP_PKEY_decapsulate(ctx, own.secret, &own.secret_length, a->share, a->share_length) > 0, "decapsulate");
    } else {
        derive(client, decode(group, a->share, a->share_length), &own);
    }
    check(own.secret_length == a->secret_length && memcmp(own.secret, a->secret, own.secret_length) == 0, "agree on a secret");
}

int main(int argc, char **argv)
{
    const char *group;
    EVP_PKEY_CTX *ctx;
    EVP_PKEY *client;
    unsigned char *share = NULL;
    size_t length;
    struct answer a;
    long count;

    check(argc == 2, "run without a group");
    group = argv[1];
    if ((ctx = EVP_PKEY_CTX_new_from_name(NULL, group, NULL)) == NULL) {
        fprintf(stderr, "Unknown algorithm %s\n", group);
        return 1;
    }
    client = generate(ctx);
    check((length = EVP_PKEY_get1_encoded_public_key(client, &share)) > 0, "encode a key");
    respond(group, share, length, &a);
    agree(group, client, &a);

    signal(SIGALRM, stop);
    fprintf(stderr, "+DTP:respond:%s\n", group);
    for (count = 0; running; count++)
        respond(group, share, length, &a);
    fprintf(stderr, "+R:%ld:%s\n", count, group);
    return 0;
}

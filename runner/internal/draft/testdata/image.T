$ docker run --rm -v ./conf.d:/etc/nginx/conf.d nginx nginx -T
/docker-entrypoint.sh: Configuration complete; ready for start up
nginx: the configuration file /etc/nginx/nginx.conf syntax is ok
nginx: configuration file /etc/nginx/nginx.conf test is successful
# configuration file /etc/nginx/nginx.conf:

user  nginx;
worker_processes  auto;
events {}
http {
    include /etc/nginx/conf.d/*.conf;
}

# configuration file /etc/nginx/conf.d/app.conf:
server {
    listen 443 ssl;
    server_name app.example.com;
    ssl_ecdh_curve X25519MLKEM768:X25519;
}

# configuration file /etc/nginx/conf.d/default.conf:
server {
    listen 0.0.0.0:443 ssl default_server;
    ssl_protocols TLSv1.3;
    ssl_ecdh_curve X25519:prime256v1;
    ssl_session_cache shared:tls:1m;
    ssl_reject_handshake on;
}

$ 

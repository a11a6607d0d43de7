# configuration file /etc/nginx/nginx.conf:

user  nginx;
worker_processes  auto;

events {
    worker_connections  1024;
}

http {
    ssl_ecdh_curve X25519:prime256v1:secp384r1;
    include /etc/nginx/conf.d/*.conf;
}

# configuration file /etc/nginx/conf.d/api.conf:
server {
    listen       443 ssl reuseport;
    listen       443 quic reuseport;
    http2        on;
    server_name  api.example.com;
    ssl_certificate     api.pem;
    ssl_certificate_key api.key;
    ssl_session_ticket_key tickets.key;

    location /events {
        proxy_pass https://user:SECRET@backend.example.com;
        proxy_set_header Upgrade $http_upgrade;
    }
}


ubuntu@web-1:~$ cat /etc/nginx/nginx.conf
user www-data;
worker_processes 4;
worker_shutdown_timeout 1m30s;
events { worker_connections 768; }
http {
	include /etc/nginx/mime.types;
	log_format tls '$remote_addr $ssl_protocol $ssl_curve';
	server {
		listen 443 ssl reuseport;
		ssl_protocols TLSv1.2; # for the auditors
		ssl_ciphers "ECDHE-RSA-AES256-GCM-SHA384:ECDHE-RSA-AES128-GCM-SHA256";
		ssl_ecdh_curve secp384r1;
		ssl_session_tickets off;
		ssl_session_cache builtin:1000 shared:SSL:10m;
		ssl_stapling on;
	}
	include /etc/nginx/sites-enabled/*;
}
ubuntu@web-1:~$ 

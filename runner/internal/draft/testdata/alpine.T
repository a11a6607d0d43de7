nginx: the configuration file /etc/nginx/nginx.conf syntax is ok
nginx: configuration file /etc/nginx/nginx.conf test is successful
# configuration file /etc/nginx/nginx.conf:
user nginx;
daemon off;
worker_processes auto;
include /etc/nginx/modules/*.conf;
events {}
http {
	ssl_protocols TLSv1.2 TLSv1.3;
	ssl_session_tickets off;
	map $http_upgrade $connection_upgrade {
		default upgrade;
		'' close;
	}
	include /etc/nginx/http.d/*.conf;
}

# configuration file /etc/nginx/modules/30_http_lua.conf:
load_module "modules/ngx_http_lua_module.so";

# configuration file /etc/nginx/http.d/app.conf:
server {
	listen 8443 ssl;
	location ~ "^/v\d{1,2}/" {
		access_by_lua_block {
			-- don't count this }
			local key = {"SECRET}", [[ ssl_ecdh_curve P-521; } ]]}
			if #key == 0 then return end
		}
	}
	ssl_ecdh_curve auto;
	ssl_conf_command Curves X25519:P-256:ffdhe2048;
}


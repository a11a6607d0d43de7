x-site: &site
  user: ops
  sudo: false
target:
  <<: *site
  host: web.test:2222
  key: ~/.ssh/lab
  known_hosts: ~/.ssh/lab_hosts
  address: 192.0.2.10
  cpus: 0-1
load:
  <<: *site
  host: 192.0.2.20
  port: 23
  jump: [guard@gate.test]
  host_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g
  dir: work
  cache: /var/cache/pqlab
  cpus: [2, 3]
ssh_config: ~/.ssh/config
hourly_usd: 0.25

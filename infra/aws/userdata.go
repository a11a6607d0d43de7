package aws

import (
	"fmt"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/pqlab/pqlab/infra/lab"
)

// boot is what a host is told at its first boot.
type boot struct {
	clientPublic string
	hostKey      keyPair
	expires      time.Time
	lifetime     time.Duration
	// mtu is 0 to take the VPC's.
	mtu int
}

type cloudConfig struct {
	AuthorizedKeys []string   `yaml:"ssh_authorized_keys"`
	DeleteKeys     bool       `yaml:"ssh_deletekeys"`
	HostKeys       hostKeys   `yaml:"ssh_keys"`
	BootCommands   [][]string `yaml:"bootcmd"`
	Files          []file     `yaml:"write_files"`
	Commands       [][]string `yaml:"runcmd"`
}

type hostKeys struct {
	Private string `yaml:"ed25519_private"`
	Public  string `yaml:"ed25519_public"`
}

type file struct {
	Path    string `yaml:"path"`
	Content string `yaml:"content"`
}

// Persistent fires the timer at once if the moment passed while the host was
// down. OnBootSec enforces the budget if the clock that gave the moment was wrong.
const expiryTimer = `[Unit]
Description=End this host when the pqlab budget is spent

[Timer]
OnCalendar=%s UTC
OnBootSec=%ds
Persistent=true
AccuracySec=1s

[Install]
WantedBy=timers.target
`

// EC2 terminates an instance on poweroff but not on halt. With --force, no
// service that refuses to stop can delay it.
const expiryService = `[Unit]
Description=Power off, which terminates this instance

[Service]
Type=oneshot
ExecStart=/usr/bin/systemctl poweroff --force
`

// This sorts before netplan's file, which would take the MTU from each DHCP lease.
const mtuNetwork = `[Match]
Name=en* eth*

[Link]
MTUBytes=%d

[Network]
DHCP=ipv4

[DHCPv4]
UseMTU=false
UseDomains=true
`

// userData renders b as a cloud-config. It holds the host's private key.
func (b boot) userData() ([]byte, error) {
	config := cloudConfig{
		AuthorizedKeys: []string{b.clientPublic},
		DeleteKeys:     true,
		HostKeys:       hostKeys(b.hostKey),
		// This runs before timers start, so apt's never take its lock.
		BootCommands: [][]string{{"systemctl", "mask", "--now", "--no-block", "apt-daily.timer", "apt-daily-upgrade.timer"}},
		Files: []file{
			{"/etc/systemd/system/" + lab.ExpiryTimer, fmt.Sprintf(expiryTimer, b.expires.UTC().Format(time.DateTime), b.lifetime/time.Second)},
			{"/etc/systemd/system/pqlab-expire.service", expiryService},
		},
	}
	if b.mtu != 0 {
		config.Files = append(config.Files, file{"/etc/systemd/network/05-pqlab.network", fmt.Sprintf(mtuNetwork, b.mtu)})
		config.Commands = append(config.Commands, []string{"networkctl", "reload"})
	}
	// cloud-init reports only the last command's failure.
	config.Commands = append(config.Commands, []string{"systemctl", "enable", "--now", lab.ExpiryTimer})

	body, err := yaml.MarshalWithOptions(config, yaml.UseLiteralStyleIfMultiline(true))
	return append([]byte("#cloud-config\n"), body...), err
}

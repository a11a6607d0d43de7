package main

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/runner/internal/agent/twin"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/runner/internal/testkit/roottest"
	"github.com/pqlab/pqlab/runner/internal/testkit/servertest"
)

// runbookShell turns the runbook of a stored study into shell functions. Each section
// is one, named by the first word of its title, and it ends at a command that fails.
func runbookShell(t *testing.T, study string, systemd bool, fillIn *strings.Replacer) string {
	archive, err := zip.OpenReader("../analysis/report/testdata/released/da83d47/" + study + ".zip")
	must(t, err)
	defer archive.Close()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, archive))
	printed(t, "report", dir)
	data, err := os.ReadFile(filepath.Join(dir, "summary.json"))
	must(t, err)
	var summary struct {
		Runbook []struct {
			Title string
			Items []struct{ Command string }
		}
	}
	must(t, json.Unmarshal(data, &summary))
	// An operator gives a check a moment to come true.
	waits := regexp.MustCompile(`pgrep -|^! ps |^verify (?:old|new)$`)
	var shell strings.Builder
	for _, section := range summary.Runbook {
		name, _, _ := strings.Cut(strings.TrimPrefix(section.Title, "HAProxy: "), " ")
		fmt.Fprintf(&shell, "%s() {\n:\n", strings.ToLower(name)+"_steps")
		for _, item := range section.Items {
			switch command := fillIn.Replace(item.Command); {
			case command == "", strings.HasPrefix(command, "pqlab rehearse"), !systemd && strings.Contains(command, "systemctl"), strings.HasPrefix(command, "apt-mark"):
			case waits.MatchString(command):
				fmt.Fprintf(&shell, "n=0; until %s; do [ $((n += 1)) -lt \"$TRIES\" ] || return 1; sleep 0.1; done\n", command)
			default:
				fmt.Fprintf(&shell, "{ %s\n} || return\n", command)
			}
		}
		shell.WriteString("}\n")
	}
	return shell.String()
}

// followRunbook runs a script in a folder with a config in etc. The server starts from sbin/server,
// a copy of the old binary. The script's `same` requires both folders to be as they were.
func followRunbook(t *testing.T, dir, oldBinary, script string, vars ...string) {
	certificate, err := builders.NewCertificate("ecdsa-p256")
	must(t, err)
	writeFiles(t, dir, map[string]string{"etc/both.pem": string(certificate.ChainPEM) + string(certificate.KeyPEM)})
	t.Cleanup(func() {
		for _, pid := range servertest.RunningFrom(t, dir) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	const head = `set -x; TRIES=600; BIN=$DIR/sbin/server; WORK=$DIR/work
		same() { diff -r --no-dereference "$DIR/etc" "$DIR/etc.before" && cmp "$BIN" "$OLD_BINARY"; }
		mkdir sbin && cp "$OLD_BINARY" "$BIN" && cp -a etc etc.before || exit
	`
	// A daemon would keep a pipe open.
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	sh := exec.CommandContext(t.Context(), "sh", "-c", head+script)
	sh.Dir, sh.Stdout, sh.Stderr = dir, log, log
	sh.Env = append(append(os.Environ(), "DIR="+dir, "OLD_BINARY="+oldBinary), vars...)
	if err := sh.Run(); err != nil {
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%v; the output ends:\n%s", err, output[max(0, len(output)-4000):])
	}
}

const twoSites = "127.0.0.1:18443 a.test X25519 X25519MLKEM768\n\n127.0.0.2:18443 b.test X25519 X25519MLKEM768"

func TestNginxsRunbookWorksOnAConfigOfManyFilesAndListeners(t *testing.T) {
	good, noGzip := labtest.Shipped(t), labtest.ShippedWithoutGzip(t)
	t.Parallel()
	labtest.OwnNetwork(t)
	dir := t.TempDir()
	config := "pid pid; error_log error.log; events {} http { gzip on; access_log off; ssl_protocols TLSv1.3; ssl_certificate both.pem; ssl_certificate_key both.pem;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path temp;\n"
	}
	writeFiles(t, dir, map[string]string{
		"etc/nginx.conf":      config + "include enabled/*; }\n",
		"etc/available/a one": "server { listen 127.0.0.1:18443 ssl; ssl_ecdh_curve X25519; }\n",
		"etc/enabled/b":       "server { listen 127.0.0.2:18443 ssl; ssl_ecdh_curve X25519; }\n",
	})
	must(t, os.Symlink("../available/a one", filepath.Join(dir, "etc/enabled/a")))
	shell := runbookShell(t, "nginx", false, strings.NewReplacer(
		`"$BIN" -t`, `"$BIN" -p "$DIR" -c "$DIR/etc/nginx.conf" -t`,
		"CONFIG_FILE...", `"$DIR/etc/enabled/a" "$DIR/etc/enabled/b"`,
		`NEW_BINARY "new$BIN"`, `"$NO_GZIP" "new$BIN" && echo "$SITES" >sites`,
	))
	followRunbook(t, dir, labtest.Need(t, "debian-nginx"), shell+`
		hybrid() { sed -i s/X25519/X25519MLKEM768:X25519/ "new$DIR/etc/enabled/$1"; }
		"$BIN" -p "$DIR" -c "$DIR/etc/nginx.conf" && OLD=$(cat pid) && before_steps || exit
		hybrid a && echo '# added' >"new$DIR/etc/enabled/c" || exit

		: a binary that cannot read the config gets no signal
		! swap_steps && same && [ -z "$NEW" ] || exit

		: a listener that stays classical fails the check
		cp "$GOOD" "new$BIN" && put_new && kill -USR2 "$OLD" || exit
		n=0; until NEW=$(pgrep -P "$OLD" -f 'master process') && pgrep -P "$NEW"; do [ $((n += 1)) -lt "$TRIES" ] || exit; sleep 0.1; done
		kill -WINCH "$OLD"; verify new
		[ $? = 1 ] && fast_steps && same || exit

		hybrid b && swap_steps && [ -L "$DIR/etc/enabled/a" ] && [ -f "$DIR/etc/enabled/c" ] || exit
		CURRENT=$NEW; late_steps && same
	`, "GOOD="+good, "NO_GZIP="+noGzip, "SITES="+twoSites)
}

func TestNginxsRunbookLeavesMainPIDRightAfterAReloadInMidSwap(t *testing.T) {
	roottest.Run(t, func() twin.Spec {
		binary, err := os.ReadFile(labtest.Shipped(t))
		must(t, err)
		spec := roottest.Spec(t)
		spec.Add = append(spec.Add, roottest.Certificates(t), roottest.Folder(t, map[string]string{
			"srv/nginx": string(binary),
			"etc/nginx/conf.d/site.conf": `server { listen 127.0.0.1:18443 ssl; listen 127.0.0.2:18443 ssl; ssl_ecdh_curve X25519;
				ssl_certificate /etc/ssl/site/ecdsa.crt; ssl_certificate_key /etc/ssl/site/ecdsa.key; }`,
			"srv/runbook.sh": runbookShell(t, "nginx", true, strings.NewReplacer(
				"CONFIG_FILE...", "/etc/nginx/conf.d/site.conf", `NEW_BINARY "new$BIN"`, `/srv/nginx "new$BIN" && echo '`+twoSites+`' >sites`)),
		}))
		return spec
	}, func() {
		must(t, twin.Boot(t.Context(), "nginx.service"))
		output, err := exec.CommandContext(t.Context(), "sh", "-c", `. /srv/runbook.sh; set -x
			TRIES=600 BIN=/usr/sbin/nginx WORK=/var/lib/change UNIT=nginx
			systemctl start nginx && OLD=$(cat /run/nginx.pid) && before_steps || exit
			sed -i s/X25519/X25519MLKEM768:X25519/ new/etc/nginx/conf.d/site.conf && put_new && kill -USR2 "$OLD" || exit
			n=0; until NEW=$(pgrep -P "$OLD" -f 'master process') && pgrep -P "$NEW"; do [ $((n += 1)) -lt "$TRIES" ] || exit; sleep 0.1; done
			kill -WINCH "$OLD" && systemctl reload nginx && ! main_pid "$OLD" || exit
			fast_steps && main_pid "$OLD" || exit
			swap_steps && main_pid "$NEW" || exit
			CURRENT=$NEW; late_steps && main_pid "$BACK" && systemctl restart nginx && verify old`).CombinedOutput()
		if err != nil {
			t.Fatalf("%v; the output ends:\n%s\n%s", err, output[max(0, len(output)-4000):], twin.Journal())
		}
	})
}

func TestHAProxysRunbookWorks(t *testing.T) {
	builds := labtest.HAProxyBuilds(t)
	t.Parallel()
	labtest.OwnNetwork(t)
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{
		"etc/conf.d/0.cfg": "defaults\n mode http\n timeout client 5s\n timeout connect 5s\n timeout server 5s\n",
		"etc/conf.d/1.cfg": "frontend f\n bind 127.0.0.1:18443,127.0.0.2:18443 ssl crt etc/both.pem curves X25519\n",
	})
	shell := runbookShell(t, "haproxy", false, strings.NewReplacer("CONFIG_FILE...", `"$CONF/1.cfg"`, `NEW_BINARY "new$BIN"`, `"$GOOD" "new$BIN" && echo "$SITES" >sites`))
	followRunbook(t, dir, builds["ossl30"].Binary, shell+`
		CONF=$DIR/etc/conf.d
		"$BIN" -W -f "$CONF" & MASTER=$!
		before_steps && sed -i s/X25519/X25519MLKEM768:X25519/ "new$CONF/1.cfg" && swap_steps && rollback_steps && same
	`, "GOOD="+builds["ossl35"].Binary, "SITES="+twoSites)
}

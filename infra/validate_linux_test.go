package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// realToolsAccept shows each tool what the program declared, and then a damaged
// copy, which it must refuse.
func realToolsAccept(d *desk) {
	// With an MTU, the user data has all its parts.
	d.pulumi("config", "set", "mtu", "1500")
	d.up()
	for name, test := range map[string]func(*desk){"Tofu": tofuAccepts, "CloudInit": cloudInitAccepts, "Systemd": systemdAccepts} {
		d.Run(name, func(t *testing.T) {
			sub := *d
			sub.T = t
			test(&sub)
		})
	}
}

func (d *desk) write(name, text string) string {
	d.Helper()
	path := filepath.Join(d.dir, name)
	check(d.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
	return path
}

func tofuAccepts(d *desk) {
	tofu := need(d.T, "tofu")
	plugins := filepath.Join(filepath.Dir(tofu), "..", "plugins")
	if _, err := os.Stat(filepath.Join(plugins, "registry.terraform.io", "hashicorp", "aws")); err != nil {
		skip(d.T, "the AWS provider is not beside %s; `make test` installs both", tofu)
	}
	var config strings.Builder
	config.WriteString(`terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws", version = "5.100.0" }
  }
}
`)
	for _, r := range d.aws.Resources() {
		writeBlock(&config, fmt.Sprintf("resource %q %q", terraformType(r.Kind), r.Name), r.Inputs)
	}
	for i, r := range d.aws.LookUps() {
		writeBlock(&config, fmt.Sprintf(`data %q "n%d"`, terraformType(r.Kind), i), r.Inputs)
	}
	d.write("main.tf", config.String())
	d.run(tofu, "init", "-no-color", "-plugin-dir="+plugins)
	wantText(d.T, d.run(tofu, "validate", "-no-color").text, "The configuration is valid.")

	d.write("main.tf", strings.NewReplacer(`"cluster"`, `"huddle"`, `"gp3"`, `"gp9"`, `"0.0.0.0/0"`, `"0.0.0.0/33"`, "most_recent", "most_decent").Replace(config.String()))
	got := d.try(tofu, "validate", "-no-color")
	if got.status == 0 {
		d.Error("damaged inputs are valid too")
	}
	wantText(d.T, got.text, "huddle", "gp9", "0.0.0.0/33", "most_decent")
}

func snakeCase(name string) string {
	return strings.ToLower(regexp.MustCompile(`([a-z0-9])([A-Z])`).ReplaceAllString(name, "${1}_$2"))
}

// terraformType turns a token such as aws:ec2/getAmi:getAmi into aws_ami.
func terraformType(token string) string {
	module, _, _ := strings.Cut(strings.TrimPrefix(token, "aws:"), "/")
	name := strings.TrimPrefix(snakeCase(token[strings.LastIndex(token, ":")+1:]), "get_")
	// Only EC2's oldest types go without their service's name.
	if module == "ec2" && !strings.HasPrefix(name, "instance_type") {
		return "aws_" + name
	}
	return "aws_" + module + "_" + name
}

// writeBlock writes Pulumi's properties as the HCL that they stand for.
func writeBlock(w *strings.Builder, head string, properties map[string]any) {
	fmt.Fprintln(w, head, "{")
	for _, property := range slices.Sorted(maps.Keys(properties)) {
		name, value := snakeCase(property), properties[property]
		elements, isList := value.([]any)
		if !isList {
			elements = []any{value}
		}
		if len(elements) == 0 {
			continue
		}
		if _, nested := elements[0].(map[string]any); !nested || strings.HasSuffix(name, "tags") {
			text, _ := json.Marshal(value)
			fmt.Fprintf(w, "%s = %s\n", name, text)
			continue
		}
		// Pulumi gives repeated blocks a plural name. That of prices has one already.
		if name == "routes" || name == "filters" && !strings.Contains(head, "aws_pricing_product") {
			name = strings.TrimSuffix(name, "s")
		}
		for _, element := range elements {
			writeBlock(w, name, element.(map[string]any))
		}
	}
	fmt.Fprintln(w, "}")
}

func cloudInitAccepts(d *desk) {
	cloudInit := need(d.T, "cloud-init")
	for _, host := range []string{"target", "load"} {
		data, err := readUserData(d.resource(host))
		check(d.T, err)
		if len(data.text) > 16<<10 {
			d.Errorf("the %s's user data has %d bytes, more than EC2 takes", host, len(data.text))
		}
		wantText(d.T, d.run(cloudInit, "schema", "--config-file", d.write("user-data", string(data.text))).text, "Valid")

		damaged := strings.Replace(string(data.text), "content:", "contents:", 1)
		if got := d.try(cloudInit, "schema", "--config-file", d.write("user-data", damaged)); got.status == 0 || !strings.Contains(got.text, "contents") {
			d.Errorf("damaged user data gives exit status %d:\n%s", got.status, got.text)
		}
	}
}

func systemdAccepts(d *desk) {
	analyze := need(d.T, "systemd-analyze")
	// A line that systemd ignores is only a warning, and leaves the exit status alone.
	complaints := func(data userData, edit *strings.Replacer) string {
		args := []string{"verify", "--man=no"}
		for _, file := range data.Files {
			if filepath.Dir(file.Path) == "/etc/systemd/system" {
				args = append(args, d.write(filepath.Join("units", filepath.Base(file.Path)), edit.Replace(file.Content)))
			}
		}
		if len(args) < 4 {
			d.Fatalf("the user data has no timer and service: %v", args)
		}
		// Not d.try: as process 1, systemd's programs do not log to stderr.
		if said, err := exec.Command(analyze, args...).CombinedOutput(); err != nil || strings.Contains(string(said), "pqlab") {
			return fmt.Sprintf("%s (%v)", said, err)
		}
		return ""
	}
	for _, host := range []string{"target", "load"} {
		data, err := readUserData(d.resource(host))
		check(d.T, err)
		if said := complaints(data, strings.NewReplacer()); said != "" {
			d.Errorf("the %s's units: %s", host, said)
		}
		wantText(d.T, complaints(data, strings.NewReplacer("OnCalendar=", "OnCalendar=soon ")), "soon")
	}
}

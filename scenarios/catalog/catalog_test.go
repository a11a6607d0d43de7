package catalog

import "testing"

func TestALibraryIsNamedAsItNamesItself(t *testing.T) {
	for _, c := range []struct {
		banner, release string
		has, known      bool
	}{
		{"OpenSSL 3.0.19 27 Jan 2026", "OpenSSL 3.0.19", false, true},
		{"OpenSSL 1.1.1w  11 Sep 2023", "OpenSSL 1.1.1w", false, true},
		{"OpenSSL 3.5.0", "OpenSSL 3.5.0", true, true},
		{"OpenSSL 3.10.1", "OpenSSL 3.10.1", true, true},
		{"OpenSSL 4.0.0-beta1", "OpenSSL 4.0.0-beta1", true, true},
		{"OpenSSL", "OpenSSL", false, false},
		{"LibreSSL 3.9.2", "LibreSSL 3.9.2", false, false},
		{"BoringSSL", "BoringSSL", false, false},
		{"OpenSSL 1.1.1 (compatible; BoringSSL)", "BoringSSL", false, false},
		{"OpenSSL 1.1.1 (compatible; AWS-LC 1.49.0)", "AWS-LC 1.49.0", false, false},
	} {
		library, version := Identify(c.banner)
		has, known := library.MLKEM(version)
		if got := library.Release(version); got != c.release || has != c.has || known != c.known {
			t.Errorf("%q is %q with ML-KEM %v (known: %v), want %q, %v, %v", c.banner, got, has, known, c.release, c.has, c.known)
		}
	}
}

func TestVersionsAreOrderedByTheirNumbers(t *testing.T) {
	ordered := []string{"1.1.1w", "3.0", "3.0.9", "3.0.20", "3.5", "3.5.7", "3.10.0"}
	for i, later := range ordered[1:] {
		if CompareVersions(ordered[i], later) >= 0 || CompareVersions(later, ordered[i]) <= 0 {
			t.Errorf("%s does not come before %s", ordered[i], later)
		}
	}
}

func TestAnUnlistedServerIsNotTakenForNginx(t *testing.T) {
	if s := ServerNamed("acme"); s.Title() != "acme" || s.KeepsOldMaster() || s.Reexecutes() {
		t.Errorf("got %+v", s)
	}
}

func TestEachPieceOfAListOfGroupsHasItsFirstVersion(t *testing.T) {
	for _, c := range [][3]string{
		{"3.0.20", "X25519:P-256", ""}, {"3.2.2", "X25519:?P-256", "?3.3"}, {"3.3", "?X25519MLKEM768:P-256", ""},
		{"3.4.1", "?X25519MLKEM768/X25519", "/3.5"}, {"3.4.1", "?*X25519", "*3.5"}, {"3.0", "?X448:-P-256", "-3.5"},
		{"3.4.1", "X448:default", "DEFAULT3.5"}, {"3.5.0", "?*X448/DEFAULT:-P-256", ""}, {"", "?X448/P-256", ""},
	} {
		if syntax, since := OpenSSL().LacksGroupSyntax(c[0], c[1]); syntax+since != c[2] {
			t.Errorf("%s lacks %q of %s, want %q", c[0], syntax+since, c[1], c[2])
		}
	}
	if syntax, _ := LibraryNamed("LibreSSL").LacksGroupSyntax("3.0.2", "?X448/P-256"); syntax != "" {
		t.Errorf("OpenSSL's versions were held against another library's: %q", syntax)
	}
}

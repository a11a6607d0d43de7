package render

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/scenarios"
)

var (
	shots    = flag.String("shots", "", "save pictures and a PDF of the page in this folder")
	ownStudy = flag.String("study", "", "test the page of the study in this folder")
)

// view is one way to read the page.
type view struct {
	name, media, scheme string
	width               int
	// paper and ink are the colours of the background and of a chart's headings.
	paper, ink string
}

func (b *browser) show(v view) {
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":900,"deviceScaleFactor":1,"mobile":false}`, v.width), nil)
	b.call("Emulation.setEmulatedMedia", fmt.Sprintf(`{"media":%q,"features":[{"name":"prefers-color-scheme","value":%q}]}`, v.media, v.scheme), nil)
}

func (b *browser) save(v view) {
	var picture struct{ Data []byte }
	name := v.name + ".png"
	if v.media == "print" {
		name = "print.pdf"
		b.call("Page.printToPDF", `{}`, &picture)
	} else {
		b.call("Page.captureScreenshot", fmt.Sprintf(`{"captureBeyondViewport":true,"clip":{"x":0,"y":0,"scale":1,"width":%d,"height":%s}}`,
			v.width, b.eval("document.documentElement.scrollHeight")), &picture)
	}
	must(b.t, os.WriteFile(filepath.Join(*shots, name), picture.Data, 0o644))
}

func (b *browser) openPage(html string) (url string) {
	path := filepath.Join(b.t.TempDir(), "report.html")
	must(b.t, os.WriteFile(path, []byte(html), 0o644))
	b.open("file://" + path)
	return "file://" + path
}

const (
	overflow    = `document.documentElement.scrollWidth - document.documentElement.clientWidth`
	shownCharts = `[...document.querySelectorAll("svg")].filter(s => s.getBoundingClientRect().width > 0)`
)

func TestPageInChromium(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	b := startBrowser(t)
	dir := *ownStudy
	if dir == "" {
		dir = studytest.Write(t, studytest.Builtin(t, "full", scenarios.Options{TimeScale: 0.05, RateScale: 0.02}))
	}
	const white, black = "rgb(255, 255, 255)", "rgb(27, 31, 36)"
	for n, html := range []string{render(t, derive(t, dir))["report.html"], render(t, oddlyNamed(t))["report.html"]} {
		url := b.openPage(html)
		for _, v := range []view{
			{"light", "screen", "light", 1100, white, black},
			{"dark", "screen", "dark", 1100, "rgb(20, 23, 28)", "rgb(230, 233, 238)"},
			{"phone", "screen", "light", 400, white, black},
			{"print", "print", "dark", 700, white, black},
		} {
			b.show(v)
			if *shots != "" && n == 0 {
				b.save(v)
			}
			b.eval(fmt.Sprintf(`document.querySelectorAll("details").forEach(d => d.open = %t)`, v.media == "screen"))
			for script, want := range map[string]string{
				overflow: "0",
				`getComputedStyle(document.body).backgroundColor`:                           v.paper,
				`getComputedStyle(document.querySelector("text[font-weight=bold]")).fill`:   v.ink,
				`document.querySelectorAll("script, img, iframe").length`:                   "0",
				shownCharts + `.length - document.querySelectorAll("figure").length`:        "0",
				shownCharts + `.filter(s => !s.ariaLabel).length`:                           "0",
				`[...document.links].filter(a => !document.querySelector(a.hash)).join("")`: "",
				// Text in a chart is neither cut off nor smaller than 8.5 px.
				shownCharts + `.flatMap(s => [...s.querySelectorAll("text")].filter(t => {
					const r = t.getBoundingClientRect(), all = s.getBoundingClientRect()
					return t.getAttribute("font-size") * t.getScreenCTM().a < 8.5 ||
						r.left < all.left - 2 || r.right > all.right + 2 || r.top < all.top - 2 || r.bottom > all.bottom + 2
				})).map(t => t.textContent).join("; ")`: "",
			} {
				if got := b.eval(script); got != want {
					t.Errorf("page %d, %s: %s = %q, want %q", n, v.name, script, got, want)
				}
			}
			b.eval(`document.querySelectorAll("details").forEach(d => d.open = false)`)
		}
		if !slices.Equal(b.requests, []string{url}) || len(b.complaints) > 0 {
			t.Errorf("page %d asked for %q and logged %q", n, b.requests, b.complaints)
		}
	}
	contains(t, b.eval(`document.querySelector("h1").textContent`), oddName)

	// The checks notice a page that breaks the rules.
	b.openPage(`<img src="absent.png"><p style="width:2000px">wide<script>console.error("no")</script>`)
	if wider := b.eval(overflow); wider == "0" || len(b.requests) < 2 || len(b.complaints) == 0 {
		t.Errorf("a bad page overflowed by %s, asked for %q and logged %q", wider, b.requests, b.complaints)
	}
}

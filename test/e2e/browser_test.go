package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save each page that the browser checks")

// browser is a tab of Chromium.
type browser struct {
	s   *scene
	tab context.Context //nolint:containedctx // It is how chromedp names a tab.
}

func (s *scene) openBrowser() browser {
	s.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		s.Fatal("this test needs chromium on PATH: install your system's package of it")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WindowSize(1500, 1100),
		chromedp.Flag("disable-component-update", true), chromedp.DisableGPU)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(s.lasting(), options...)
	tab, closeTab := chromedp.NewContext(allocator)
	s.Cleanup(func() { closeTab(); stop() })
	return browser{s, tab}
}

func (b browser) evaluate(script string) (string, error) {
	return chromedp.Run(b.tab, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
}

// open loads a page anew, and waits until it shows the phrases.
func (b browser) open(url string, phrases ...string) {
	b.s.Helper()
	b.s.must(chromedp.Do(b.tab, chromedp.Navigate("about:blank"), chromedp.Navigate(url)))
	b.shows(phrases...)
}

// click presses the last element whose text matches a pattern, and waits until the page shows the phrases.
func (b browser) click(pattern string, phrases ...string) {
	b.s.Helper()
	b.s.eventually(func() error {
		const click = `[...document.querySelectorAll("body *")].findLast(e => new RegExp(%q).test(e.textContent)).click(), ""`
		_, err := b.evaluate(fmt.Sprintf(click,
			pattern))
		return err
	})
	b.shows(phrases...)
}

func (b browser) shows(phrases ...string) {
	b.s.Helper()
	b.s.eventually(func() error {
		text, err := b.evaluate("document.body.innerText")
		for _, phrase := range phrases {
			if err == nil && !strings.Contains(text, phrase) {
				err = fmt.Errorf("the page lacks %q:\n%s", phrase, text)
			}
		}
		return err
	})
	if *screenshots != "" {
		picture, err := chromedp.Run(b.tab, chromedp.CaptureScreenshot())
		b.s.must(err)
		name := regexp.MustCompile(`\W+`).ReplaceAllString(b.s.Name()+" "+strings.Join(phrases, " "), "-")
		b.s.must(os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}

// Package browser drives Chromium for the tests, as a person would: by what a page says, with the mouse and the keys.
package browser

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save each page that the browser checks")

// callTimeout bounds one call to the browser. One that a navigation overtakes may never be answered.
const callTimeout = 30 * time.Second

// Tab is one tab. Each of its methods waits for what it needs, and ends the test if that does not come.
type Tab struct {
	tb       testing.TB
	ctx      context.Context //nolint:containedctx // It is how chromedp names a tab.
	patience time.Duration
}

// Start opens a browser with a profile of its own, for as long as the test runs.
func Start(tb testing.TB, patience time.Duration, more ...chromedp.ExecAllocatorOption) *Tab {
	tb.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		tb.Fatal("this test needs chromium on PATH: install your system's package of it")
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], more, []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.WindowSize(1500, 1100), chromedp.Flag("disable-component-update", true),
		chromedp.DisableGPU, chromedp.IgnoreCertErrors, chromedp.WSURLReadTimeout(patience),
	})
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(tb.Context()), options...)
	tb.Cleanup(stop)
	return attach(allocator, tb, patience)
}

func attach(parent context.Context, tb testing.TB, patience time.Duration, options ...chromedp.ContextOption) *Tab {
	tb.Helper()
	ctx, closeTab := chromedp.NewContext(parent, options...)
	tb.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		tb.Fatal(err)
	}
	return &Tab{tb, ctx, patience}
}

// Strict fails the test for any exception of a script, and for anything that a page's security policy blocks.
func (t *Tab) Strict() *Tab {
	ctx, stop := context.WithCancel(t.ctx)
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			} else if message.IsException() || strings.Contains(message.Text, "Content Security Policy") {
				t.tb.Errorf("in the browser, at %s:%d: %s", message.URL, message.Line, message.Text)
			}
		}
	})
	t.tb.Cleanup(func() { stop(); reading.Wait() })
	return t
}

func run[T any](t *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(t.ctx, callTimeout)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Do performs any other steps.
func (t *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	t.tb.Helper()
	if _, err := run(t, chromedp.Steps(steps...)); err != nil {
		t.tb.Fatal(err)
	}
}

// Until waits for a check to pass.
func (t *Tab) Until(check func() error) {
	t.tb.Helper()
	deadline := time.Now().Add(t.patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.save("failure")
			t.tb.Fatalf("after %s: %v", t.patience, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Try returns the value of an expression as text. It awaits a promise.
func (t *Tab) Try(expression string) (string, error) {
	return run(t, chromedp.Evaluate[string]("Promise.resolve(("+expression+")).then(String)", chromedp.EvalAwaitPromise))
}

// Value is Try, again and again until the expression throws nothing.
func (t *Tab) Value(expression string) (value string) {
	t.tb.Helper()
	t.Until(func() (err error) {
		value, err = t.Try(expression)
		return err
	})
	return value
}

// Is waits until an expression has a value.
func (t *Tab) Is(expression, want string) {
	t.tb.Helper()
	t.Until(func() error {
		got, err := t.Try(expression)
		if err == nil && got != want {
			err = fmt.Errorf("%s is %q, want %q", expression, got, want)
		}
		return err
	})
}

// Open loads a page anew, and waits until it shows the phrases.
func (t *Tab) Open(url string, phrases ...string) {
	t.tb.Helper()
	t.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
	t.Shows(phrases...)
}

var space = regexp.MustCompile(`\s+`)

// Shows waits until the page has all the phrases, but none of those that begin with "!". Any white space counts as one space.
func (t *Tab) Shows(phrases ...string) {
	t.tb.Helper()
	t.Until(func() error {
		text, err := t.Try(`document.readyState === "complete" ? document.body.innerText : document.loading()`)
		flat := space.ReplaceAllString(text, " ")
		for _, phrase := range phrases {
			if sought, unwanted := strings.CutPrefix(phrase, "!"); err == nil && strings.Contains(flat, sought) == unwanted {
				err = fmt.Errorf("the page does not fit %q:\n%s", phrase, text)
			}
		}
		return err
	})
	t.save(strings.Join(phrases, " "))
}

func (t *Tab) save(about string) {
	if *screenshots == "" {
		return
	}
	name := regexp.MustCompile(`\W+`).ReplaceAllString(t.tb.Name()+" "+about, "-")
	picture, err := run(t, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name[:min(len(name), 120)]+".png"), picture, 0o600)
	}
	if err != nil {
		t.tb.Log("no screenshot:", err)
	}
}

// control finds a visible link or button by its text or its label: in the dialog if one is open, and in the content first.
const control = `["dialog[open]", "main", "body"].flatMap(part => [...document.querySelectorAll(part + " :is(a, button)")])
	.find(e => e.checkVisibility() && [e.ariaLabel, e.innerText.replace(/\s+/g, " ").trim()].includes(%q))`

// Press works a link or a button with the Enter key, and waits until the page shows the phrases. A click could miss, since
// pages change by themselves.
func (t *Tab) Press(label string, phrases ...string) {
	t.tb.Helper()
	t.Is(fmt.Sprintf("(e => (e.focus(), document.activeElement === e))("+control+")", label), "true")
	t.Keys("\r")
	t.Shows(phrases...)
}

// PressForTab is Press for a link that opens another tab. Closing that one shows this one again.
func (t *Tab) PressForTab(label string, phrases ...string) *Tab {
	t.tb.Helper()
	before, err := chromedp.Targets(t.ctx)
	if err != nil {
		t.tb.Fatal(err)
	}
	t.Press(label)
	var opened target.ID
	t.Until(func() error {
		now, err := chromedp.Targets(t.ctx)
		for _, info := range now {
			if info.Type == "page" && !slices.ContainsFunc(before, func(old *target.Info) bool { return old.TargetID == info.TargetID }) {
				opened = info.TargetID
				return nil
			}
		}
		return fmt.Errorf("no tab has opened: %w", err)
	})
	tab := attach(t.ctx, t.tb, t.patience, chromedp.WithTargetID(opened))
	tab.Shows(phrases...)
	return tab
}

// Close closes a tab of PressForTab.
func (t *Tab) Close() {
	t.tb.Helper()
	if err := chromedp.Cancel(t.ctx); err != nil {
		t.tb.Fatal(err)
	}
}

// Keys types into whatever has the focus.
func (t *Tab) Keys(keys string) {
	t.tb.Helper()
	t.Do(chromedp.KeyEvent(keys))
}

// Field is the expression for the field that has a label.
func Field(label string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("input, select, textarea")].findLast(e =>
		e.checkVisibility() && [e.ariaLabel, e.labels?.[0]?.innerText.trim()].includes(%q))`, label)
}

// Fill gives fields their values, as pasting or choosing would. It takes labels and values in turn.
func (t *Tab) Fill(pairs ...string) {
	t.tb.Helper()
	for i := 0; i < len(pairs); i += 2 {
		t.Value(fmt.Sprintf(`(e => { e.focus(); e.value = %q; for (const type of ["input", "change"])
			e.dispatchEvent(new Event(type, {bubbles: true})) })(%s)`, pairs[i+1], Field(pairs[i])))
	}
}

// Replace edits the text of a field.
func (t *Tab) Replace(label, old, replacement string) {
	t.tb.Helper()
	text := t.Value(Field(label) + ".value")
	if !strings.Contains(text, old) {
		t.tb.Fatalf("%s lacks %q:\n%s", label, old, text)
	}
	t.Fill(label, strings.Replace(text, old, replacement, 1))
}

// ClickText is for pages that are not ours. It clicks the last element whose text matches a pattern.
func (t *Tab) ClickText(pattern string, phrases ...string) {
	t.tb.Helper()
	t.Value(fmt.Sprintf(`[...document.querySelectorAll("body *")].findLast(e => new RegExp(%q).test(e.textContent)).click()`, pattern))
	t.Shows(phrases...)
}

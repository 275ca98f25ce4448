package console

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/logs"
)

// The value of the query's key "log" is one of these, or the number of an earlier attempt.
const ofDriver, ofWorkers = "", "workers"

// printer prints one log.
type printer func(context.Context, logs.Follower) error

func (v *visit) logViewer(row *live.Row, attempts int) part {
	sources := []pages.LogSource{{Value: ofDriver, Title: "Driver"}, {Value: ofWorkers, Title: "Workers"}}
	for number := attempts - 1; number >= max(1, attempts-shownAttempts); number-- {
		sources = append(sources, pages.LogSource{Value: strconv.Itoa(number), Title: fmt.Sprint("Driver of attempt ", number)})
	}
	return fixed(pages.LogViewer(pages.AddressOf(row, "log"), sources, v.r.FormValue("log"), v.r.FormValue("search")))
}

func streamLiveLog(v *visit, o *object) error   { return v.streamLog(v.liveLog(o, true)) }
func downloadLiveLog(v *visit, o *object) error { return v.downloadLog(o.Name, v.liveLog(o, false)) }
func streamPastLog(v *visit, p *history.Past) error {
	return v.streamLog(pastLog(p, v.r.FormValue("log")))
}
func downloadPastLog(v *visit, p *history.Past) error {
	return v.downloadLog(p.Name, pastLog(p, v.r.FormValue("log")))
}

// liveLog asks Ray while the job runs. The history has earlier attempts, and of the workers also the Pods that have gone.
func (v *visit) liveLog(o *object, follow bool) printer {
	source := v.r.FormValue("log")
	return func(ctx context.Context, to logs.Follower) error {
		driver := logs.Driver{Follower: to, Ray: v.ray, Pods: v.core}
		driver.History = func(ctx context.Context) (*history.Past, error) { return v.recordOf(ctx, o) }
		follow = follow && !o.Over()
		var unread error
		switch {
		case source == ofDriver && follow:
			unread = driver.Stream(ctx, o.job)
		case source == ofDriver:
			return driver.Copy(ctx, o.job)
		case source == ofWorkers && follow:
			unread = driver.Workers(ctx, o.job, true)
		}
		// A reader of logs need not have the right to reach Ray.
		wasAsked := follow && (source == ofDriver || source == ofWorkers)
		if wasAsked && !logs.Refused(unread) {
			return unread
		}
		past, err := driver.History(ctx)
		if err != nil && source == ofWorkers && !wasAsked {
			return driver.Workers(ctx, o.job, false)
		} else if err != nil {
			return cmp.Or(unread, err)
		}
		defer past.Close()
		if wasAsked {
			defer to.Say("This is as far as the history has come. Following takes the right to forward ports to Pods, and Ray's token.")
		}
		return pastLog(past, source)(ctx, to)
	}
}

func pastLog(past *history.Past, source string) printer {
	return func(ctx context.Context, to logs.Follower) error {
		if source == ofWorkers {
			return to.PrintPastWorkers(ctx, past)
		}
		attempt, err := strconv.ParseUint(cmp.Or(source, "0"), 10, 16)
		if err != nil {
			return refuse(http.StatusBadRequest, "The address has log=%.20s: give workers, the number of an attempt, or nothing.", source)
		}
		return to.PrintPast(ctx, past, int(attempt))
	}
}

func follower(log io.Writer, say, waiting func(string)) logs.Follower {
	return logs.Follower{Patience: time.Minute, Interval: time.Second, Log: log, Say: say, Waiting: waiting}
}

func unheard(string) {}

func (v *visit) streamLog(log printer) error {
	tail, err := newTail(v.r.FormValue("search"), v.r.FormValue("log") == ofWorkers)
	if err != nil {
		return err
	}
	out, ended := openStream(v.w), make(chan error, 1)
	go func() { ended <- log(v.ctx(), follower(tail, tail.say, tail.wait)) }()
	ticks := time.NewTicker(leastRest)
	defer ticks.Stop()
	for lastSent := (time.Time{}); ; {
		select {
		case <-ticks.C:
			if lines, changed := tail.take(false); changed || time.Since(lastSent) >= heartbeat {
				out.send("lines", lines)
				lastSent = time.Now()
			}
		case err := <-ended:
			if v.ctx().Err() != nil {
				return nil
			}
			lines, _ := tail.take(true)
			out.send("lines", lines)
			if err == nil {
				out.send("end", "")
			}
			return err
		}
	}
}

func (v *visit) downloadLog(job string, log printer) error {
	file := &attachment{w: v.w, name: job + "-" + cmp.Or(v.r.FormValue("log"), "driver") + ".log"}
	err := log(v.ctx(), follower(file, unheard, unheard))
	if err != nil && file.begun {
		// Only a broken connection tells the browser that the file is not whole.
		panic(http.ErrAbortHandler)
	} else if err == nil {
		_, err = file.Write(nil)
	}
	return err
}

// attachment makes the reply a file with its first byte. Until then an error can still take its place.
type attachment struct {
	w     http.ResponseWriter
	name  string
	begun bool
}

func (a *attachment) Write(data []byte) (int, error) {
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		a.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
	}
	return a.w.Write(data)
}

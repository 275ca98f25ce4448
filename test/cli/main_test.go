// Package cli tests the command line as a user runs it: each file in testdata is a testscript. Run it as
//
//	bin/lab sandbox -- go test ./test/cli
//
// A script has raykeeper, kubectl-ray, $REPO (the checkout) and the commands of commands_test.go. It has
// no Kubernetes until it says "cluster", and under -short it ends there.
package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/raykeeper/raykeeper/internal/cli"
	operatorprogram "github.com/raykeeper/raykeeper/internal/operator"
)

var (
	patience = flag.Duration("patience", 2*time.Minute, "how long to wait for one condition")
	update   = flag.Bool("update", false, "rewrite the files that a script's cmp finds different")
)

func TestMain(m *testing.M) {
	main := func() { os.Exit(cli.Run(signals.SetupSignalHandler(), os.Args, os.Stdout, os.Stderr)) }
	operatorMain := func() { os.Exit(operatorprogram.Main(signals.SetupSignalHandler(), os.Args[1:], os.Stdout, os.Stderr)) }
	testscript.Main(suite{m}, map[string]func(){
		"raykeeper": main, "kubectl-ray": main, "kubectl_complete-ray": main, "raykeeper-operator": operatorMain,
	})
}

type suite struct{ *testing.M }

func (s suite) Run() int {
	// The scripts mostly wait, so more of them than cores can run at once. The command line still wins.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	status := s.M.Run()
	if err := stopAPIServer(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return status
}

func TestScript(t *testing.T) {
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// A script in testdata/alone makes objects that the others would see, such as an operator's Deployment.
	t.Run("together", func(t *testing.T) { runScripts(t, repo, "testdata") })
	t.Run("alone", func(t *testing.T) { runScripts(t, repo, "testdata/alone") })
}

func runScripts(t *testing.T, repo, dir string) {
	testscript.Run(t, testscript.Params{
		Dir:           dir,
		Cmds:          commands,
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T()
			env.Setenv("REPO", repo)
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			return nil
		},
	})
}

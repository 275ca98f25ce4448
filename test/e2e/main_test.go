// Package e2e tests an installed operator with real Ray. It needs only kubectl, helm and a
// kubeconfig, so it runs on any cluster; tests that need the lab skip elsewhere.
//
//	bin/lab run -- go test ./test/e2e -args -install
//	go test ./test/e2e -timeout 1h -args -install -helm-set image.repository=REGISTRY/raykeeper
//
// By default the quick tests run, which take one path through each feature. With -full all the others
// run instead. As many tests run at once as there are cores, since a Ray head needs one to start.
package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	chart            = "../../charts/raykeeper"
	releaseNamespace = "raykeeper-e2e"
	operatorLabel    = "app.kubernetes.io/name=raykeeper"
	serverLabel      = "app.kubernetes.io/name=raykeeper-server"
)

var (
	enabled  = flag.Bool("e2e", false, "test the operator that runs in the current kubeconfig's cluster")
	install  = flag.Bool("install", false, "like -e2e, but first install the chart in the namespace "+releaseNamespace)
	longer   = flag.Bool("full", false, "run the longer tests in place of the quick ones")
	released = flag.String("released", "", "the folder of the last release: -install then installs its chart, for the test of upgrading")
	patience = flag.Duration("patience", 10*time.Minute, "how long to wait for one step, which may pull Ray's image")
)

// helmValues are the arguments that -helm-set adds to every install.
var helmValues []string

// operator is where the operator under test runs.
var operator struct{ namespace, account string }

func TestMain(m *testing.M) {
	flag.Func("helm-set", "a KEY=VALUE for -install; may be repeated", func(value string) error {
		helmValues = append(helmValues, "--set", value)
		return nil
	})
	flag.Parse()
	if !*enabled && !*install {
		fmt.Println("skipped: these tests need a cluster, and the flag -e2e or -install")
		return
	}
	err := findOperator()
	if err == nil {
		m.Run()
		err = checkAuditLog()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func findOperator() error {
	ctx := context.Background()
	if *install {
		// With the server on, every test also shows that the history disturbs nothing.
		from := []string{chart, "--set", "server.enabled=true"}
		if *released != "" {
			from = []string{*released + "/charts/raykeeper", "--set", "image.tag=" + releasedTag}
		}
		arguments := []string{
			"upgrade", "--install", "raykeeper", "--namespace", releaseNamespace, "--create-namespace",
			"--wait", "--timeout", patience.String(),
		}
		if _, err := run(ctx, "", "helm", slices.Concat(arguments, from, helmValues)...); err != nil {
			state, _ := run(ctx, "", "kubectl", "--namespace", releaseNamespace, "get", "pods,events")
			return fmt.Errorf("%w\n%s", err, state)
		}
	}
	found, err := run(ctx, "", "kubectl", "get", "deployments", "--all-namespaces", "-l", operatorLabel,
		"-o", "jsonpath={range .items[*]}{.metadata.namespace} {.spec.template.spec.serviceAccountName} {end}")
	if err != nil {
		return err
	}
	fields := strings.Fields(found)
	if len(fields) != 2 {
		return fmt.Errorf("want one Deployment labelled %s, found %q: install just one, or pass -install", operatorLabel, fields)
	}
	operator.namespace, operator.account = fields[0], fields[1]
	otherOperators.Store("system:serviceaccount:"+operator.namespace+":"+operator.account+"-server", true)
	return nil
}

// run returns a program's standard output. Its error holds the standard error.
func run(ctx context.Context, stdin, program string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, *patience+time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, arguments...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(arguments, " "), err, &stderr)
	}
	return string(stdout), err
}

// quick marks a test that runs by default, and gives it a namespace.
func quick(t *testing.T) *scene {
	t.Helper()
	if *longer {
		t.Skip("a quick test: it runs without -full")
	}
	return newScene(t)
}

// full marks a test that runs only with -full, and gives it a namespace.
func full(t *testing.T) *scene {
	t.Helper()
	if !*longer {
		t.Skip("a longer test: it runs with -full")
	}
	return newScene(t)
}

// fullAlone is like full, for a test beside which no other may run.
func fullAlone(t *testing.T) *scene {
	t.Helper()
	if !*longer {
		t.Skip("a longer test: it runs with -full")
	}
	return newSerialScene(t)
}

package cli

import (
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	webconsole "github.com/raykeeper/raykeeper/internal/server/console"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/preview"
)

func consoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Open the web console, with your kubeconfig",
		Long: `Serve the web console on this machine's loopback address, and open it in the browser. It needs nothing in the
cluster, and has the rights of your kubeconfig. Past jobs are listed if raykeeper-server runs.

The link holds a secret, which is another at each start. Whoever has it, and can reach the port, acts as you.
The flags of the operator are for checking and predicting edits, as with the command diff.`,
		Example: "  raykeeper console\n  raykeeper console -n ml --port 8080 --no-browser",
		Args:    cobra.NoArgs,
	}
	conn, port, operator := addConnection(cmd), &portforward.Port{}, &preview.Operator{}
	cmd.Flags().IntVar(&port.Local, "port", 0, "port to listen on (default: any free one)")
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the link")
	operator.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if port.Local < 0 || port.Local > 65535 {
			return fmt.Errorf("--port %d: give one up to 65535, or 0 for any free one", port.Local)
		}
		settings, err := operator.Settings()
		if err != nil {
			return err
		}
		server, err := conn.open()
		if err != nil {
			return err
		}
		handler, front, err := webconsole.Local(cmd.Context(), server.history(), server.Namespace, settings)
		if err != nil {
			return err
		}
		if server.NamespaceGiven {
			front = pages.With(front, "namespace", server.Namespace)
		}
		folder, err := os.MkdirTemp("", "raykeeper-console-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		return port.Serve(cmd.Context(), handler, func() {
			link := fmt.Sprintf("http://127.0.0.1:%d%s", port.Local, front)
			cmd.PrintErrln("The console is at this link, until Ctrl-C. Keep the link to yourself.")
			_ = printf(cmd, "%s\n", link) // The browser opens without it.
			if !*noBrowser {
				go openBrowser(cmd, folder, link)
			}
		})
	}
	return cmd
}

// openBrowser goes through a file that only the user can read, since all users can see the arguments of a process.
func openBrowser(cmd *cobra.Command, folder, link string) {
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	file := filepath.Join(folder, "open.html")
	const page = `<!DOCTYPE html><meta http-equiv="refresh" content="0; url=%s">`
	err := os.WriteFile(file, fmt.Appendf(nil, page, html.EscapeString(link)), 0o600)
	if err == nil {
		err = browser.OpenFile(file)
	}
	if err != nil {
		cmd.PrintErrf("No browser could be opened (%v), so open the link yourself.\n", err)
	}
}

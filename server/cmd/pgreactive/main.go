// Command pgreactive serves live queries on PostgreSQL, and is a client of that service.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pgreactive/pgreactive/server/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		for line := range strings.SplitSeq("pgreactive: "+strings.TrimSpace(err.Error()), "\n") {
			fmt.Fprintln(os.Stderr, terminal.Printable(strings.ReplaceAll(line, "\t", "  ")))
		}
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "pgreactive",
		Short: "Live queries on PostgreSQL",
		Long: `pgreactive streams the result of any SELECT: a snapshot, then a delta after each commit.

Try it with "pgreactive dev". Each flag can also come from a variable: --database-url from PGREACTIVE_DATABASE_URL.`,
		Version:           version(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return readEnvironment(command.Flags()) },
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w: see %q", err, command.CommandPath()+" --help")
	})
	root.AddCommand(
		serveCommand(),
		devCommand(),
		watchCommand(),
		listCommand(),
		unsubscribeCommand(),
		tokenCommand(),
		uninstallCommand(),
		versionCommand(),
	)
	return root
}

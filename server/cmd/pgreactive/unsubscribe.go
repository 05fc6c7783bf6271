package main

import (
	"fmt"

	"github.com/spf13/cobra"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
	"github.com/pgreactive/pgreactive/server/terminal"
)

func unsubscribeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "unsubscribe ID...",
		Short:   "Remove subscriptions, and end their streams",
		Long:    "Remove subscriptions from a running server, and end their streams. An unknown id is not an error.",
		Example: "  pgreactive unsubscribe orders-by-status",
		Args:    cobra.MinimumNArgs(1),
	}
	server := addRemoteFlags(command)
	command.ValidArgsFunction = server.completeIDs
	command.RunE = func(command *cobra.Command, ids []string) error {
		return server.use(func(client *pgreactive.Client) error {
			for _, id := range ids {
				existed, err := client.Unsubscribe(command.Context(), id)
				if err != nil {
					return err
				}
				outcome := "removed"
				if !existed {
					outcome = "no such subscription"
				}
				if _, err := fmt.Fprintf(command.OutOrStdout(), "%s: %s\n", terminal.Printable(id), outcome); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return command
}

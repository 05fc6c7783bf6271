package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
	"github.com/pgreactive/pgreactive/server/terminal"
)

// remote holds the flags of a command that calls a running server.
type remote struct{ address, token, authority string }

func addRemoteFlags(command *cobra.Command) *remote {
	r := new(remote)
	flags := command.Flags()
	flags.StringVar(&r.address, "address", "127.0.0.1:50051", "the server's gRPC `host:port`; TLS unless it is loopback or starts with http://")
	flags.StringVar(&r.token, "token", "", "a `JWT`, if the server takes tokens")
	flags.StringVar(&r.authority, "tls-ca", "", "a PEM `file` of the authorities to trust, in place of the system's")
	return r
}

// use runs work with a client.
func (r *remote) use(work func(*pgreactive.Client) error) error {
	config := pgreactive.Config{Token: strings.TrimSpace(r.token)}
	if r.authority != "" {
		certificates, err := os.ReadFile(r.authority)
		if err != nil {
			return fmt.Errorf("--tls-ca: %w", err)
		}
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if !config.TLS.RootCAs.AppendCertsFromPEM(certificates) {
			return fmt.Errorf("--tls-ca: %s holds no PEM certificate", r.authority)
		}
	}
	client, err := pgreactive.NewClient(r.address, config)
	if err != nil {
		return err
	}
	err = errors.Join(work(client), client.Close())
	if pgreactive.Reason(err) == "TOKEN_MISSING" {
		return errors.New(`the server takes tokens: give --token, or set PGREACTIVE_TOKEN ("pgreactive token" makes one)`)
	}
	if failure, ok := errors.AsType[*pgreactive.Error](err); ok && failure.Reason == "" && failure.Code == codes.Unavailable {
		return fmt.Errorf("cannot reach a server at %s (see --address): %w", r.address, err)
	}
	return err
}

// completeIDs offers the ids of the server's subscriptions.
func (r *remote) completeIDs(command *cobra.Command, given []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(command.Context(), 2*time.Second)
	defer cancel()
	var ids []cobra.Completion
	// Completion has nowhere to show an error, and runs no hook that would read the variables.
	_ = readEnvironment(command.Flags())
	_ = r.use(func(client *pgreactive.Client) error {
		for subscription, err := range client.Subscriptions(ctx) {
			if err != nil {
				return err
			}
			if id := subscription.GetQueryId(); strings.HasPrefix(id, prefix) && !slices.Contains(given, id) {
				ids = append(ids, cobra.CompletionWithDesc(id, terminal.Printable(oneLine(subscription.GetQuery()))))
			}
		}
		return nil
	})
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func oneLine(query string) string { return strings.Join(strings.Fields(query), " ") }

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/spf13/cobra"

	"github.com/pgreactive/pgreactive/server/access"
)

type tokenOptions struct {
	access  access.Config
	admin   bool
	subject string
	claims  string
	life    time.Duration
}

func tokenCommand() *cobra.Command {
	options := tokenOptions{life: time.Hour}
	command := &cobra.Command{
		Use:   "token",
		Short: "Sign a token for development",
		Example: `  export PGREACTIVE_JWT_SECRET=$(openssl rand -hex 32)
  pgreactive token --admin
  pgreactive token --sub 42 --claims '{"tenant": 7}'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			token, err := options.sign()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), token)
			return err
		},
	}
	flags := command.Flags()
	jwtFlags(flags, &options.access)
	flags.BoolVar(&options.admin, "admin", false, "make an admin's token")
	flags.StringVar(&options.subject, "sub", "", "the user's `id`")
	flags.StringVar(&options.claims, "claims", "{}", "more claims, as a JSON `object`")
	flags.Var(durationFlag(&options.life), "expires-in", "how long the token is valid")
	return command
}

func (o *tokenOptions) sign() (string, error) {
	if o.access.Secret == "" {
		return "", errors.New("no secret: set PGREACTIVE_JWT_SECRET or --jwt-secret to the server's")
	}
	if err := o.access.Validate(); err != nil {
		return "", err
	}
	var claims jwt.MapClaims
	decoder := json.NewDecoder(strings.NewReader(o.claims))
	decoder.UseNumber()
	if decoder.Decode(&claims) != nil || claims == nil || decoder.More() {
		return "", errors.New(`--claims is not one JSON object, such as '{"tenant": 7}'`)
	}
	if o.admin {
		claims["role"] = access.AdminRole
	}
	for name, value := range map[string]string{"sub": o.subject, "iss": o.access.Issuer, "aud": o.access.Audience} {
		if value != "" {
			claims[name] = value
		}
	}
	if subject, _ := claims.GetSubject(); subject == "" && claims["role"] != access.AdminRole {
		return "", errors.New("say who the token is for: give --sub or --admin")
	}
	claims["iat"], claims["exp"] = time.Now().Unix(), time.Now().Add(o.life).Unix()
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(o.access.Secret))
}

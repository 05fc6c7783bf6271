package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"sync"

	"go.uber.org/zap"
)

// certificate is a key pair that follows its files. Reading them costs little beside a handshake,
// and works however they are replaced.
type certificate struct {
	certPath, keyPath string
	log               *zap.Logger

	mutex           sync.Mutex
	certPEM, keyPEM []byte // as last read, valid or not
	pair            *tls.Certificate
}

func loadCertificate(certPath, keyPath string, log *zap.Logger) (*certificate, error) {
	c := &certificate{certPath: certPath, keyPath: keyPath, log: log}
	if err := c.reload(); err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return c, nil
}

func (c *certificate) tlsConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			c.mutex.Lock()
			defer c.mutex.Unlock()
			if err := c.reload(); err != nil {
				c.log.Warn("keeping the old TLS certificate", zap.Error(err))
			}
			return c.pair, nil
		},
	}
}

func (c *certificate) covers(host string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.pair.Leaf.VerifyHostname(host) == nil
}

// reload reports a bad pair once, not at each handshake.
func (c *certificate) reload() error {
	certPEM, certErr := os.ReadFile(c.certPath)
	keyPEM, keyErr := os.ReadFile(c.keyPath)
	if c.pair != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return nil
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return err
	}
	c.pair = &pair
	c.log.Info("loaded the TLS certificate", zap.Time("expires", pair.Leaf.NotAfter))
	return nil
}

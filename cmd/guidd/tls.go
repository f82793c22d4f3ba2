package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"regexp"
)

// takeTLSFiles returns a configuration with the files that three options name, and removes the options.
// They are the authorities to trust, and a client's certificate and key.
func takeTLSFiles(query url.Values, caOption, certOption, keyOption string) (*tls.Config, error) {
	config := new(tls.Config)
	for _, option := range []string{caOption, certOption, keyOption} {
		if query.Has(option) && query.Get(option) == "" { // as from an unset variable
			return nil, fmt.Errorf("%s is empty", option)
		}
	}
	if file, given := takeOption(query, caOption); given {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", caOption, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s: %s holds no PEM certificate", caOption, file)
		}
	}
	certFile, hasCert := takeOption(query, certOption)
	keyFile, hasKey := takeOption(query, keyOption)
	if hasCert != hasKey {
		return nil, fmt.Errorf("give both %s and %s, or neither", certOption, keyOption)
	}
	if hasCert {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", certOption, keyOption, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// signedBy checks a server's certificate, whatever host it names.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}

var aboutTLS = regexp.MustCompile(`(?i)ssl|tls|cert|encrypt|secure`)

// checkSessionSettings is given the keys that a driver does not know. It would log in, perhaps
// without TLS, and only then hand them to the server.
func checkSessionSettings(settings map[string]string, known string) error {
	for key := range settings {
		if aboutTLS.MatchString(key) {
			return fmt.Errorf("unknown TLS option %.40q; use %s", key, known)
		}
	}
	return nil
}

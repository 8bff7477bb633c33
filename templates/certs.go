package templates

// The daily renewal of certificates.
var (
	RenewScript  = parse("certs-renew.sh.tmpl")
	RenewService = parse("certs-renew.service")
	RenewTimer   = parse("certs-renew.timer")
)

// The approval of the kubelets' serving certificates.
var (
	ServingService = parse("serving-certs.service")
	ServingTimer   = parse("serving-certs.timer")
)

package config

// Webhook describes the signed, account-wide webhook that a service sends.
type Webhook struct {
	Verify WebhookVerify `yaml:"verify"`
	// Match is a jq expression that gives, from a webhook's body, the id that ties it to an operation.
	Match string `yaml:"match"`
}

// WebhookVerify says how a webhook's signature is checked.
type WebhookVerify struct {
	Secret string `yaml:"secret"`
	Header string `yaml:"header"`
}

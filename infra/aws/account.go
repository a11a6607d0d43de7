package aws

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// providerVersion is that of the pulumi-aws SDK in go.mod.
const providerVersion = "6.83.4"

// maxRetries makes a lack of capacity an error within about a minute. The
// provider retries it as it does any server error, by default for some 50
// minutes, and no create time-out cuts that short.
const maxRetries = 10

// account is where the lab is declared: one region of one AWS account.
type account struct {
	ctx    *pulumi.Context
	region string
	// regional selects the lab's region, and pricing one that has the pricing API.
	regional, pricing pulumi.ResourceOrInvokeOption
}

func openAccount(ctx *pulumi.Context, s settings) (account, error) {
	a := account{ctx: ctx, region: s.region}
	var err error
	if a.regional, err = declareProvider(ctx, "lab", s, pulumi.Map{"region": pulumi.String(s.region)}); err != nil {
		return a, err
	}
	// Credentials that are no good in us-east-1 must cost the look-up, not the lab.
	a.pricing, err = declareProvider(ctx, "pricing", s, pulumi.Map{
		"region":                    pulumi.String("us-east-1"),
		"maxRetries":                pulumi.Int(2),
		"skipCredentialsValidation": pulumi.Bool(true),
	})
	return a, err
}

// declareProvider passes on every "aws:" setting as text, as Pulumi does for a
// default provider. The SDK's typed constructor would drop them, and with
// aws:profile dropped the lab would land in another account.
func declareProvider(ctx *pulumi.Context, name string, s settings, overrides pulumi.Map) (pulumi.ResourceOrInvokeOption, error) {
	inputs := pulumi.Map{
		"maxRetries":                pulumi.Int(maxRetries),
		"skipCredentialsValidation": pulumi.Bool(false),
		"skipRegionValidation":      pulumi.Bool(true),
	}
	var secrets []string
	for key, value := range s.provider {
		inputs[key] = pulumi.String(value)
		if ctx.IsConfigSecret("aws:"+key) || key == "accessKey" || key == "secretKey" || key == "token" {
			inputs[key] = pulumi.ToSecret(value)
			secrets = append(secrets, key)
		}
	}
	maps.Copy(inputs, overrides)
	slices.Sort(secrets)
	var provider pulumi.ProviderResourceState
	err := ctx.RegisterResource("pulumi:providers:aws", name, inputs, &provider,
		pulumi.Version(providerVersion), pulumi.AdditionalSecretOutputs(secrets))
	return pulumi.Provider(&provider), err
}

// tags marks a resource as part of this stack's lab.
func (a account) tags(part string) pulumi.StringMap {
	return pulumi.StringMap{
		"Name":        pulumi.String("pqlab-" + a.ctx.Stack() + "-" + part),
		"Project":     pulumi.String("pqlab"),
		"pqlab:stack": pulumi.String(a.ctx.Stack()),
	}
}

// note and warn drop the error of a lost engine, which the next call reports.
func (a account) note(format string, args ...any) {
	_ = a.ctx.Log.Info(fmt.Sprintf(format, args...), nil)
}

func (a account) warn(format string, args ...any) {
	_ = a.ctx.Log.Warn(fmt.Sprintf(format, args...), nil)
}

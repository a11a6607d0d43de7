// Command infra is the Pulumi program that provisions a lab on AWS. It is run
// by `pulumi up`, not by hand.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/pqlab/pqlab/infra/aws"
)

func main() {
	// A Context can look a setting up but not list them, which is what finding
	// a misspelt one takes.
	var config map[string]string
	pulumi.Run(
		func(ctx *pulumi.Context) error { return aws.Provision(ctx, config) },
		func(info *pulumi.RunInfo) { config = info.Config },
	)
}

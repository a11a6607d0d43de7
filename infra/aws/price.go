package aws

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/pricing"
)

const (
	// tableDate is when the prices in this file were recorded.
	tableDate     = "2026-12"
	ipv4HourlyUSD = 0.005
	// diskHourlyUSD is for one root disk, at gp3's $0.08 a GB-month.
	diskHourlyUSD = diskGB * 0.08 / 730
)

// hourlyPrice is the price of the whole lab: from the pricing API, else the
// table, else the setting.
func (a account) hourlyPrice(s settings) (float64, error) {
	target, apiErr := a.listPrice(s.instanceType)
	if apiErr == nil {
		var load float64
		if load, apiErr = a.listPrice(s.loadInstanceType); apiErr == nil {
			return labPrice(target, load), nil
		}
	}
	target, load := tablePrice(a.region, s.instanceType), tablePrice(a.region, s.loadInstanceType)
	switch {
	case target > 0 && load > 0:
		a.note("The pricing API gave no price, so the table of %s is used.", tableDate)
		return labPrice(target, load), nil
	case s.hourlyPrice > 0:
		a.note("The pricing API gave no price, so the setting hourlyPrice is used.")
		return s.hourlyPrice, nil
	}
	return 0, fmt.Errorf("the budget cannot be enforced without the price of %s and %s in %s; allow pricing:GetProducts, or run `pulumi config set hourlyPrice DOLLARS` with the price of both plus %.3f for addresses and disks: %w",
		s.instanceType, s.loadInstanceType, a.region, labPrice(0, 0), apiErr)
}

// labPrice adds addresses and disks, and rounds up to a hundredth of a cent.
func labPrice(target, load float64) float64 {
	return math.Ceil((target+load+2*(ipv4HourlyUSD+diskHourlyUSD))*1e4) / 1e4
}

// listPrice asks for the on-demand price of Linux on shared hardware.
func (a account) listPrice(instanceType string) (float64, error) {
	found, err := pricing.GetProduct(a.ctx, &pricing.GetProductArgs{
		ServiceCode: "AmazonEC2",
		// The look-up fails unless these leave exactly one product.
		Filters: []pricing.GetProductFilter{
			{Field: "instanceType", Value: instanceType},
			{Field: "regionCode", Value: a.region},
			{Field: "operatingSystem", Value: "Linux"},
			{Field: "preInstalledSw", Value: "NA"},
			{Field: "licenseModel", Value: "No License required"},
			{Field: "tenancy", Value: "Shared"},
			{Field: "capacitystatus", Value: "Used"},
			{Field: "marketoption", Value: "OnDemand"},
		},
	}, a.pricing)
	if err != nil {
		return 0, err
	}
	var product struct {
		Terms struct {
			OnDemand map[string]struct {
				PriceDimensions map[string]struct {
					Unit         string
					PricePerUnit struct{ USD string }
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(found.Result), &product); err != nil {
		return 0, fmt.Errorf("the pricing API's answer is unreadable: %w", err)
	}
	var highest float64
	for _, term := range product.Terms.OnDemand {
		for _, dimension := range term.PriceDimensions {
			price, err := strconv.ParseFloat(dimension.PricePerUnit.USD, 64)
			if err == nil && isPrice(price) && dimension.Unit == "Hrs" {
				highest = max(highest, price)
			}
		}
	}
	if highest == 0 {
		return 0, errors.New("the pricing API's answer has no hourly price in US dollars")
	}
	return highest, nil
}

// tablePrice is 0 for what the table lacks. Within a family, price is
// proportional to size.
func tablePrice(region, instanceType string) float64 {
	if region != "us-east-1" {
		return 0
	}
	large := map[string]float64{"c7g": 0.0725, "c8g": 0.07976, "c6i": 0.085, "c7i": 0.08925, "c7a": 0.10264}
	scale := map[string]float64{"medium": 0.5, "large": 1, "xlarge": 2, "2xlarge": 4, "4xlarge": 8, "8xlarge": 16, "12xlarge": 24, "16xlarge": 32}
	family, size, _ := strings.Cut(instanceType, ".")
	return large[family] * scale[size]
}

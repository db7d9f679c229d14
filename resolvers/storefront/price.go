package storefront

import (
	"github.com/mainstay/mainstay/resolvers/storefront/model"
	"github.com/mainstay/mainstay/resolvers/typed"
)

// In cents.
const (
	shippingFee      = 600
	freeShippingFrom = 7500
)

// maxQuantity is the most of one product that the orders service lets a cart hold.
const maxQuantity = 99

// quote says what a cart with only this product would cost.
func quote(product *model.Product, quantity int) (*model.Totals, error) {
	if quantity < 1 || quantity > maxQuantity {
		return nil, typed.Errorf(typed.BadUserInput, "A quantity is from 1 to %d.", maxQuantity)
	}
	return price([]*model.CartLine{{ProductID: product.ID, Quantity: quantity}}, []*model.Product{product})
}

// price adds up a cart. products holds the product of each line.
func price(lines []*model.CartLine, products []*model.Product) (*model.Totals, error) {
	var totals model.Totals
	for i, line := range lines {
		if products[i] == nil {
			return nil, typed.Errorf(typed.NotFound, "The product %q is no longer sold.", line.ProductID)
		}
		totals.Items += line.Quantity * products[i].Price
	}
	if len(lines) > 0 && totals.Items < freeShippingFrom {
		totals.Shipping = shippingFee
	}
	totals.Total = totals.Items + totals.Shipping
	return &totals, nil
}

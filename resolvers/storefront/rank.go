package storefront

import (
	"cmp"
	"slices"

	"github.com/mainstay/mainstay/resolvers/storefront/model"
)

// What a candidate can gain over the recommendation service's score, which runs from 0 to 1.
const (
	sameCategoryBoost = 0.2
	samePriceBoost    = 0.1
)

// candidate is one row of the recommendation service's reply, and the product that it names.
type candidate struct {
	ProductID string  `json:"productId"`
	Score     float64 `json:"score"`

	product *model.Product
}

// rank returns the best candidates to show beside a product, best first.
func rank(beside *model.Product, candidates []candidate, limit int) []*model.Suggestion {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.product == nil || c.ProductID == beside.ID })
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.appeal(beside), a.appeal(beside)) })
	best := make([]*model.Suggestion, min(limit, len(candidates)))
	for i := range best {
		p := candidates[i].product
		best[i] = &model.Suggestion{ID: p.ID, Name: p.Name, Image: p.Image, Price: p.Price}
	}
	return best
}

func (c candidate) appeal(beside *model.Product) float64 {
	cheaper, dearer := min(c.product.Price, beside.Price), max(c.product.Price, beside.Price, 1)
	appeal := c.Score + samePriceBoost*float64(cheaper)/float64(dearer)
	if c.product.Category == beside.Category {
		appeal += sameCategoryBoost
	}
	return appeal
}

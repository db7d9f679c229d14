package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/importertest"
)

// These run the project in testdata/imported, and show exactly what each conversion sends and reads.
func TestWire(t *testing.T) {
	for name, tc := range map[string]struct {
		query, sends string
		status       int
		reply, data  string
	}{
		"every style of query parameter": {
			query: `{ listVessels(xRequestSource: "t", state: [at_anchor, moored], flags: ["a", "b"], berths: [1, 2], words: ["x", "y"],
				length: {min: 5}, page: {pageSize: 2}, sort: minus_name, near: {latDeg: 1, lonDeg: 2}) { id } }`,
			sends: "GET /vessels?state=at-anchor&state=moored&flags=a%2Cb&berths=1%7C2&words=x%20y&length%5Bmin%5D=5&page_size=2" +
				"&sort=-name&near=%7B%22lat_deg%22%3A1%2C%22lon_deg%22%3A2%7D",
			reply: `[]`, data: `{"listVessels":[]}`,
		},
		"no optional parameter": {
			query: `{ listVessels(xRequestSource: "t", flags: []) { id } }`, sends: "GET /vessels",
			reply: `[]`, data: `{"listVessels":[]}`,
		},
		"styles in the path, and a map": {
			query: `{ chart(zoom: 3, tiles: [1, 2], layers: ["a", "b/c"]) { key value } }`, sends: "GET /charts/.3/1,2/;layers=a,b%2Fc",
			reply: `{"buoy": 4.5}`, data: `{"chart":[{"key":"buoy","value":4.5}]}`,
		},
		"64 bits, awkward names and values": {
			query: `{ vessel(vesselId: 9007199254740993) { id callSign state context holds { key value } tender { state holds { key } } } }`,
			sends: "GET /vessels/9007199254740993",
			reply: `{"id": 9007199254740993, "call_sign": "GB", "state": "3rd-party-tow", "@context": "c", "holds": {"fore": "true"}, "tender": {"state": "moored"}}`,
			data:  `{"vessel":{"id":9007199254740993,"callSign":"GB","state":"_3rd_party_tow","context":"c","holds":[{"key":"fore","value":"TRUE"}],"tender":{"state":"moored","holds":null}}}`,
		},
		"plain text":     {query: `{ motto }`, sends: "GET /motto", reply: "Sit. Stay.", data: `{"motto":"Sit. Stay."}`},
		"a declared 404": {query: `{ vessel(vesselId: 1) { id } }`, sends: "GET /vessels/1", status: 404, data: `{"vessel":null}`},
		"null is sent, and what is left out is not": {
			query: `mutation { updateVessel(vesselId: 1, input: {callSign: null}) { id } }`, sends: `PATCH /vessels/1 {"call_sign":null}`,
			status: 204, data: `{"updateVessel":null}`,
		},
		"an input that contains itself": {
			query: `mutation { registerVessel(input: {name: "a", state: under_way, holds: [{key: "aft_hold", value: TRUE}], notes: {callSign: 1},
				tender: {name: "b", state: moored, callSign: "c"}}) { id } }`,
			sends: `POST /vessels {"holds":{"aft_hold":"true"},"name":"a","notes":{"callSign":1},"state":"under way","tender":{"call_sign":"c","name":"b","state":"moored"}}`,
			reply: `{"id": 1}`, data: `{"registerVessel":{"id":1}}`,
		},
		"inputs that contain each other": {
			query: `mutation { setCrew(input: {crewName: "a", watches: [{reliefCrew: {crewName: "b"}}]}) { crewName } }`,
			sends: `PUT /crews {"crew_name":"a","watches":[{"relief_crew":{"crew_name":"b"}}]}`,
			reply: `{"crew_name": "a"}`, data: `{"setCrew":{"crewName":"a"}}`,
		},
		"a union both ways": {
			query: `mutation { pay(input: {card: {lastDigits: "42"}}) { __typename ... on Transfer { iban } } }`,
			sends: `POST /payments {"last_digits":"42","method":"card"}`,
			reply: `{"method": "bank-transfer", "iban": "X"}`, data: `{"pay":{"__typename":"Transfer","iban":"X"}}`,
		},
		"a form with lists": {
			query: `mutation { remind(input: {invoiceId: 7, channels: ["a", "b"], days: [1, 2]}) }`,
			sends: `POST /payments/reminders days=1%2C2&invoice_id=7&channels=a&channels=b`, status: 202, data: `{"remind":true}`,
		},
		"Swagger's lists, and an heir that the description lacks": {
			query: `{ animals(ids: [1, 2], colour: ["a", "b"]) { content { __typename name } } }`, sends: "GET /animals?ids=1%2C2&colour=a&colour=b",
			reply: `{"content": [{"species": "Cat", "name": "a"}, {"species": "Newt", "name": "b"}]}`,
			data:  `{"animals":{"content":[{"__typename":"Cat","name":"a"},{"__typename":"OtherAnimal","name":"b"}]}}`,
		},
		"a key in the query, and keys that differ only in spelling": {
			query: `{ subscriptionsCurrent { user_name userName plus1 minus1 } }`, sends: "GET /subscriptions/current?key=secret",
			reply: `{"user_name": "a", "userName": "b", "+1": 1, "-1": 2}`,
			data:  `{"subscriptionsCurrent":{"user_name":"a","userName":"b","plus1":1,"minus1":2}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if got := strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.RequestURI, body)); got != tc.sends {
					t.Errorf("\n sent %s\n want %s", got, tc.sends)
				}
				if r.Header["Authorization"] != nil {
					t.Error("a credential that is not set was sent")
				}
				w.WriteHeader(max(tc.status, http.StatusOK))
				_, _ = io.WriteString(w, tc.reply)
			}))
			defer service.Close()
			env := map[string]string{"HARBOUR_URL": service.URL, "LIBRARY_URL": service.URL, "KENNEL_URL": service.URL, "LIBRARY_KEY": "secret"}
			g := importertest.Serve(t, importertest.Read(t, "testdata/imported"), env)
			if response := g.Query(tc.query); response.Data() != tc.data || response.Errors() != "" {
				t.Errorf("\n  got %s\n want %s\n%s", response.Body, tc.data, g.Log())
			}
		})
	}
}

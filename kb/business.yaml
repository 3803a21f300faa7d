# The domain of brands, whose names are printed on shop fronts. docs/domains.md explains every key.
name: business
anchor: brand

relations:
  type: {object: class, open_ended: true}
  industry: {object: industry, open_ended: true}
  product: {object: product, open_ended: true}
  cuisine: {object: cuisine, open_ended: true}
  country: {subjects: [brand, company, place], object: country, single: true}  # Several values list its markets.
  headquarters: {object: place}
  inception: {subjects: [brand, company], literal: date, single: true}
  founder: {object: person}
  ceo: {object: person, single: true}
  parent: {subjects: [brand, company], object: company}
  # Relations of the anchor's neighbours, for multi-hop questions
  citizenship: {subjects: [person], object: country}
  birth_date: {subjects: [person], literal: date, single: true}
  birthplace: {subjects: [person], object: place, single: true}
  located_in: {subjects: [place, country], object: place}
  subclass_of: {subjects: [class, industry, product], object: class}

sources:
  wikidata:
    # brand, business, company, enterprise, retail chain, restaurant chain, car brand, bank, airline
    classes: [Q431289, Q4830453, Q783794, Q6881511, Q507619, Q18534542, Q10429667, Q22687, Q46970]
    # Wikidata classifies a city as a municipal corporation, which is a subclass of company. The excluded classes are:
    # administrative territorial entity, human settlement, government agency, nonprofit organization
    except_classes: [Q56061, Q486972, Q327333, Q163740]
    pictures: [P18, P154]  # image, logo
    relations:
      type: P31
      industry: P452
      product: P1056
      cuisine: P2012
      country: [P495, P17]  # country of origin, country
      headquarters: P159
      inception: P571
      founder: P112
      ceo: P169
      parent: P749
      citizenship: P27
      birth_date: P569
      birthplace: P19
      located_in: [P131, P17]
      subclass_of: P279
    too_general:
      # brand, trademark, business, company, enterprise, organization, commercial organization,
      # public company, privately held company, subsidiary, division, work, Wikipedia article on several topics
      type: [Q431289, Q167270, Q4830453, Q783794, Q6881511, Q43229, Q21980538,
             Q891723, Q1589009, Q658255, Q334453, Q386724, Q21484471]

  catalogue:
    name: [name, brand, title]
    aliases: aliases
    ids: {wikidata: wikidata_id}
    pictures: [image_url, logo_url]
    identified_by: [country]
    relations:
      type: [type, types]
      industry: [industry, industries]
      product: [product, products]
      cuisine: cuisine
      country: country
      headquarters: headquarters
      inception: [inception, founded]
      founder: [founder, founders]
      ceo: ceo
      parent: [parent, parent_company]
    comma_lists: [types, industries, products, country, founder, founders]

  rdf:
    classes: [schema:Brand, schema:Corporation, schema:Organization, dbo:Company]
    relations:
      industry: dbo:industry
      product: dbo:product
      cuisine: schema:servesCuisine
      country: [schema:countryOfOrigin, dbo:locationCountry]
      headquarters: dbo:headquarter
      inception: [schema:foundingDate, dbo:foundingDate, dbo:foundingYear]
      founder: [schema:founder, dbo:foundedBy]
      parent: [schema:parentOrganization, dbo:parentCompany]
      citizenship: [schema:nationality, dbo:citizenship]
      birth_date: [schema:birthDate, dbo:birthDate]
      birthplace: [schema:birthPlace, dbo:birthPlace]

  nsi:
    relations: {type: category, cuisine: cuisine}
    # Categories of branded machines and signs, which do not indicate the type of business.
    except_categories: [advertising, emergency, landuse, man_made, waterway, amenity/atm, amenity/bicycle_parking,
                        amenity/bicycle_repair_station, amenity/charging_station, amenity/parcel_locker,
                        amenity/payment_terminal, amenity/photo_booth, amenity/public_bookcase, amenity/recycling,
                        amenity/telephone, amenity/trolley_bay, amenity/vending_machine, amenity/waste_basket,
                        amenity/weighbridge, office/company, shop/outpost, tourism/information]
    implied:  # For each product, the shop categories and cuisines that always sell it.
      product:
        books: shop/books
        bread: shop/bakery
        burgers: cuisine/burger
        cars: shop/car
        clothes: shop/clothes
        coffee: [cuisine/coffee_shop, shop/coffee]
        cosmetics: shop/cosmetics
        electronics: shop/electronics
        fuel: amenity/fuel
        furniture: shop/furniture
        glasses: shop/optician
        groceries: shop/supermarket
        ice cream: [amenity/ice_cream, cuisine/ice_cream]
        jewellery: shop/jewelry
        medicine: amenity/pharmacy
        mobile phones: shop/mobile_phone
        pizza: cuisine/pizza
        sandwiches: cuisine/sandwich
        shoes: shop/shoes
        toys: shop/toys
        tyres: shop/tyres
        watches: shop/watches
    categories:  # Common names for the categories. {} is replaced by OpenStreetMap's own word.
      shop: "{} shop"
      office: "{} office"
      club: "{} club"
      amenity/doctors: medical practice
      amenity/fast_food: fast food restaurant
      amenity/fuel: petrol station
      amenity/gambling: gambling hall
      amenity/ice_cream: ice cream parlour
      amenity/training: training centre
      amenity/veterinary: veterinary practice
      healthcare/alternative: alternative medicine practice
      healthcare/laboratory: medical laboratory
      highway/services: motorway services
      leisure/dance: dance school
      office/estate_agent: estate agent
      office/employment_agency: employment agency
      office/financial_advisor: financial adviser
      office/insurance: insurance company
      office/it: IT company
      office/lawyer: law firm
      office/telecommunication: telecommunications company
      shop/alcohol: liquor store
      shop/bakery: bakery
      shop/beauty: beauty salon
      shop/bookmaker: bookmaker
      shop/books: bookshop
      shop/butcher: butcher
      shop/car: car dealership
      shop/chemist: drugstore
      shop/convenience: convenience store
      shop/copyshop: copy shop
      shop/country_store: country store
      shop/deli: delicatessen
      shop/department_store: department store
      shop/doityourself: DIY store
      shop/dry_cleaning: dry cleaner
      shop/florist: florist
      shop/funeral_directors: funeral director
      shop/garden_centre: garden centre
      shop/general: general store
      shop/greengrocer: greengrocer
      shop/hairdresser: hairdresser
      shop/hearing_aids: hearing aid shop
      shop/jewelry: jewellery shop
      shop/kiosk: kiosk
      shop/laundry: laundry
      shop/mall: shopping mall
      shop/money_lender: money lender
      shop/motorcycle: motorcycle dealership
      shop/newsagent: newsagent
      shop/optician: optician
      shop/pawnbroker: pawnbroker
      shop/perfumery: perfumery
      shop/shoes: shoe shop
      shop/storage_rental: self storage
      shop/supermarket: supermarket
      shop/telecommunication: telecommunications shop
      shop/toys: toy shop
      shop/trade: trade supplier
      shop/travel_agency: travel agency
      shop/truck: truck dealership
      shop/tyres: tyre shop
      shop/variety_store: variety store
      shop/video_games: video game shop
      shop/watches: watch shop
      shop/wholesale: wholesaler

demo_pictures: {look: sign, captions: [headquarters]}

people: [person]
visual_labels: [type]  # predicted from an image's appearance, and not from its text
vocabularies: [class, industry, product, cuisine, country]
synonyms:  # The products above, and Wikidata's names for them
  - [clothes, clothing]
  - [shoes, footwear]
  - [jewellery, jewelry]

name_suffixes:
  brand: &legal_forms
    - '\s\([^()]*\)'
    - '(,?\s(Inc|Corp|Corporation|Ltd|Limited|LLC|plc|PLC|AG|GmbH|S\.A|N\.V|S\.p\.A|Holdings|Group)\.?)+'
  company: *legal_forms
  place: '\s(Prefecture|Province)'

complete:
  country: {sources: [wikidata, catalogue, rdf]}
  founder: {sources: catalogue}

exclusive:
  type:
    groups:
      bank:
        type: [bank, commercial bank, savings bank, investment bank, universal bank, central bank, credit union,
               building society, credit institution, financial institution]
      insurer: {type: [insurance company]}
      eatery:
        type: [restaurant, restaurant chain, fast food restaurant, fast food restaurant chain, pizzeria, cafe,
               coffee shop, coffeehouse, ice cream parlour, bakery, pastry shop, pub, bar]
      fuel: {type: [petrol station, fuel station, gas station, filling station], product: [fuel]}
      motor:
        type: [car dealership, truck dealership, motorcycle dealership, car repair shop, truck repair shop, tyre shop,
               car parts shop, car wash, automobile manufacturer, automobile marque, car brand]
        product: [cars, tyres]
      grocer: {type: [supermarket, supermarket chain, convenience store, grocery store], product: [groceries]}
      store: {type: [department store, variety store]}
      fashion:
        type: [clothes shop, clothing store, shoe shop, sports shop, bag shop, fashion accessories shop, fashion house,
               jewellery shop, jewellery store, watch shop]
        product: [clothes, clothing, shoes, footwear, sportswear, jeans, jewellery, jewelry, watches]
      pharmacy: {type: [pharmacy, drugstore], product: [medicine, medicines]}
      beauty: {type: [cosmetics shop, cosmetics store, perfumery, hairdresser, beauty salon], product: [cosmetics]}
      optician: {type: [optician, hearing aid shop], product: [glasses]}
      electronics:
        type: [electronics shop, electronics store, computer shop, mobile phone shop, telecommunications shop]
        product: [electronics, consumer electronics, mobile phones]
      home:
        type: [furniture shop, furniture store, bed shop, houseware shop, DIY store, hardware shop, hardware store]
        product: [furniture]
      bookshop: {type: [bookshop, stationery shop, toy shop, toy store], product: [books, toys]}
      hotel: {type: [hotel, hotel chain, motel, hostel]}
      airline: {type: [airline]}
      studio:
        type: [film production company, film studio, film distributor, animation studio, television production company,
               video game developer, video game publisher, record label, record company]
      meals: {product: [pizza, burgers, hamburgers]}
      snacks: {product: [coffee, sandwiches, bread, ice cream]}  # Many types of shop also sell these.
    rules_out:
      bank: [eatery, fuel, motor, grocer, store, fashion, pharmacy, beauty, optician, home, bookshop, hotel, airline,
             studio, meals, snacks]
      insurer: [eatery, fuel, grocer, store, fashion, beauty, home, bookshop, hotel, airline, studio, meals, snacks]
      eatery: [bank, insurer, fuel, motor, pharmacy, beauty, optician, electronics, home, airline, studio]
      fuel: [bank, insurer, fashion, beauty, optician, home, airline, studio]
      motor: [bank, eatery, grocer, pharmacy, beauty, optician, airline, studio, meals]
      grocer: [airline, studio]
      store: [airline, studio]
      fashion: [bank, insurer, fuel, motor, pharmacy, airline, studio, meals]
      pharmacy: [bank, insurer, fuel, motor, hotel, airline, studio]
      beauty: [bank, insurer, eatery, fuel, motor, hotel, airline, studio, meals]
      optician: [bank, eatery, fuel, motor, grocer, home, hotel, airline, studio, meals, snacks]
      electronics: [eatery, fuel, pharmacy, hotel, airline, meals]
      home: [bank, insurer, pharmacy, optician, airline, studio]
      bookshop: [bank, insurer, fuel, motor, pharmacy, optician, hotel, airline]
      hotel: [bank, insurer, fuel, motor, pharmacy, optician, electronics, airline, studio]
      airline: [bank, fuel, motor, grocer, pharmacy, optician, home, studio]
      studio: [bank, insurer, eatery, fuel, motor, grocer, pharmacy, optician, airline, meals]

topics: [[type, product]]
broader: [subclass_of, located_in]
families: [parent]
extended_names: true  # keeps Tesco Metro in the same split as Tesco

textkvqa:  # the relation names in text-KVQA's KB-business.json
  type: is a type of
  industry: belongs to industry
  product: produces
  country: origin country
  headquarters: has headquarters in
  inception: established on date
  ceo: has ceo
  parent: has parent company

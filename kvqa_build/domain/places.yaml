# English grammar data for the names of countries and regions. It is listed here because Wikidata's demonyms mix nouns
# with adjectives (Spaniard, Spanish), and catalogues have no demonyms.

# The names under one demonym all denote the same country.
demonyms:
  Afghan: [Afghanistan]
  Albanian: [Albania]
  Algerian: [Algeria]
  American: [United States, United States of America, USA, US, U.S., U.S.A., America]
  Argentine: [Argentina]
  Armenian: [Armenia]
  Australian: [Australia]
  Austrian: [Austria]
  Bangladeshi: [Bangladesh]
  Belarusian: [Belarus]
  Belgian: [Belgium]
  Bolivian: [Bolivia]
  Brazilian: [Brazil]
  British: [United Kingdom, UK, U.K., GB, Great Britain, Britain]
  Bulgarian: [Bulgaria]
  Cambodian: [Cambodia]
  Canadian: [Canada]
  Chilean: [Chile]
  Chinese: [China, People's Republic of China]
  Colombian: [Colombia]
  Costa Rican: [Costa Rica]
  Croatian: [Croatia]
  Cuban: [Cuba]
  Cypriot: [Cyprus]
  Czech: [Czech Republic, Czechia]
  Czechoslovak: [Czechoslovakia]
  Danish: [Denmark, Kingdom of Denmark]
  Dutch: [Netherlands, The Netherlands, Kingdom of the Netherlands, Holland]
  East German: [East Germany, German Democratic Republic]
  Ecuadorian: [Ecuador]
  Egyptian: [Egypt]
  Emirati: [United Arab Emirates, UAE]
  English: [England]
  Estonian: [Estonia]
  Ethiopian: [Ethiopia]
  Filipino: [Philippines]
  Finnish: [Finland]
  French: [France]
  German: [Germany]
  Ghanaian: [Ghana]
  Greek: [Greece]
  Guatemalan: [Guatemala]
  Hungarian: [Hungary]
  Icelandic: [Iceland]
  Indian: [India]
  Indonesian: [Indonesia]
  Iranian: [Iran]
  Iraqi: [Iraq]
  Irish: [Ireland, Republic of Ireland]
  Israeli: [Israel]
  Italian: [Italy]
  Jamaican: [Jamaica]
  Japanese: [Japan]
  Jordanian: [Jordan]
  Kazakh: [Kazakhstan]
  Kenyan: [Kenya]
  Kuwaiti: [Kuwait]
  Latvian: [Latvia]
  Lebanese: [Lebanon]
  Lithuanian: [Lithuania]
  Malaysian: [Malaysia]
  Maltese: [Malta]
  Mexican: [Mexico]
  Mongolian: [Mongolia]
  Moroccan: [Morocco]
  Nepali: [Nepal]
  Nigerian: [Nigeria]
  North Korean: [North Korea]
  Norwegian: [Norway]
  Pakistani: [Pakistan]
  Panamanian: [Panama]
  Paraguayan: [Paraguay]
  Peruvian: [Peru]
  Polish: [Poland]
  Portuguese: [Portugal]
  Qatari: [Qatar]
  Romanian: [Romania]
  Russian: [Russia, Russian Federation]
  Saudi: [Saudi Arabia]
  Scottish: [Scotland]
  Senegalese: [Senegal]
  Serbian: [Serbia]
  Singaporean: [Singapore]
  Slovak: [Slovakia]
  Slovenian: [Slovenia]
  South African: [South Africa]
  South Korean: [South Korea, Republic of Korea]
  Soviet: [Soviet Union, USSR]
  Spanish: [Spain]
  Sri Lankan: [Sri Lanka]
  Swedish: [Sweden]
  Swiss: [Switzerland]
  Syrian: [Syria]
  Taiwanese: [Taiwan]
  Tanzanian: [Tanzania]
  Thai: [Thailand]
  Tunisian: [Tunisia]
  Turkish: [Turkey, Türkiye]
  Ugandan: [Uganda]
  Ukrainian: [Ukraine]
  Uruguayan: [Uruguay]
  Venezuelan: [Venezuela]
  Vietnamese: [Vietnam]
  Welsh: [Wales]
  West German: [West Germany]
  Yugoslav: [Yugoslavia, Socialist Federal Republic of Yugoslavia]
  Zimbabwean: [Zimbabwe]

# In each list, one country or region contains or succeeded another. If one is a true value, the others are never used
# for a No question, even if the source does not connect them.
overlapping:
  - [China, Hong Kong, Macau, Taiwan]
  - [Czechoslovakia, Czech Republic, Slovakia]
  - [Denmark, Faroe Islands, Greenland]
  - [Germany, East Germany, West Germany, German Empire, Weimar Republic]
  - [Italy, Kingdom of Italy]
  - [Japan, Empire of Japan]
  - [Korea, North Korea, South Korea]
  - [Soviet Union, Russia, Russian Empire, Ukraine, Belarus, Kazakhstan, Estonia, Latvia, Lithuania, Armenia]
  - [Turkey, Ottoman Empire]
  - [United Kingdom, England, Northern Ireland, Scotland, Wales]
  - [United States, Puerto Rico]
  - [Yugoslavia, Serbia, Croatia, Slovenia, Bosnia and Herzegovina, Montenegro, North Macedonia]

# The names that take the article "the".
with_the:
  - Bahamas
  - British Virgin Islands
  - Cayman Islands
  - Central African Republic
  - Comoros
  - Czech Republic
  - Democratic Republic of the Congo
  - Dominican Republic
  - Empire of Japan
  - European Union
  - Faroe Islands
  - Gambia
  - German Democratic Republic
  - German Empire
  - Isle of Man
  - Kingdom of Denmark
  - Kingdom of Italy
  - Kingdom of the Netherlands
  - Maldives
  - Marshall Islands
  - Netherlands
  - Ottoman Empire
  - People's Republic of China
  - Philippines
  - Republic of Ireland
  - Republic of Korea
  - Republic of the Congo
  - Russian Empire
  - Russian Federation
  - Seychelles
  - Socialist Federal Republic of Yugoslavia
  - Solomon Islands
  - Soviet Union
  - U.K.
  - U.S.
  - U.S.A.
  - UAE
  - UK
  - United Arab Emirates
  - United Kingdom
  - United States
  - United States of America
  - US
  - USA
  - USSR
  - Weimar Republic

# The words, in addition to the demonyms, that stay capitalized in the slot formats `lower` and `a-lower`.
proper: [African, Arab, Asian, Buddhist, Caribbean, Catholic, Christian, Christmas, European, Hindu, Islamic, Jewish,
         Latin, Mediterranean, Nordic, Scandinavian, Victorian]

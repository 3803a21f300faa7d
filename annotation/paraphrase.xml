<View>
  <Header value="Rewrite this question in your own words"/>
  <View style="font-size: 1.4em">
    <Text name="question" value="$text"/>
  </View>
  <Text name="hint" value="$hint"/>
  <TextArea name="paraphrase" toName="question" rows="1" editable="true" required="true" maxSubmissions="5"
            showSubmitButton="true" placeholder="Type a paraphrase and press Enter"/>
</View>
